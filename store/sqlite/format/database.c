#include "store/sqlite/format/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "store/sqlite/format/schema.h"

enum {
    HEADER_SIZE = 20,
    HEADER_WRITE_VERSION = 18, // 2 in WAL mode
};

static const char *const file_suffixes[] = {"", "-journal", "-wal"};

static Sql *connect_to(const char *path, const char *parameters, int flags)
{
    g_autofree char *escaped = g_uri_escape_string(path, NULL, false);
    g_autofree char *uri = // "./" keeps ":memory:" a file's name
        g_strdup_printf("file:%s%s?%s", path[0] == '/' ? "" : "./", escaped, parameters);

    return sql_open(uri, flags);
}

static bool check_file_type(const char *path, StoreMode mode, GError **error)
{
    struct stat status;

    if (stat(path, &status) != 0) {
        int cause = errno;
        return (cause == ENOENT && mode != STORE_READ) ||
               fail(error, ERROR_FAILED, "%s\nhint: check the path%s", g_strerror(cause),
                    cause == ENOENT ? ", or make a recording: pfleet record -- COMMAND"
                                    : " and its permissions");
    }
    if (S_ISDIR(status.st_mode)) {
        return fail(error, ERROR_FAILED,
                    "it is a directory\nhint: name a file; an aggregator's is DIRECTORY/fleet.db");
    }
    return S_ISREG(status.st_mode) ||
           fail(error, ERROR_FAILED, "it is not a regular file" NOT_OURS_HINT);
}

// Through SQLite's own descriptor: closing another would drop this process's locks on the file.
static void read_header(Sql *sql, char header[HEADER_SIZE])
{
    sqlite3_file *file = NULL;

    memset(header, 0, HEADER_SIZE);
    if (sql_ok(sql) &&
        sqlite3_file_control(sql->connection, "main", SQLITE_FCNTL_FILE_POINTER, &file) == 0) {
        file->pMethods->xRead(file, header, HEADER_SIZE, 0);
    }
}

static void check_magic(Sql *sql)
{
    static const char blank[HEADER_SIZE];
    char header[HEADER_SIZE];

    read_header(sql, header);
    if (memcmp(header, "PERFILE2", 8) == 0) {
        sql_fail(sql, "it is a perf.data file, not a pfleet database\n"
                      "hint: turn it into one: pfleet import FILE");
    } else if (memcmp(header, "SQLite format 3", 16) != 0 &&
               memcmp(header, blank, HEADER_SIZE) != 0) {
        sql_fail(sql, "it is not a pfleet database" NOT_OURS_HINT);
    }
}

static bool exists_beside(const Sql *sql, const char *suffix)
{
    g_autofree char *path = g_strconcat(sqlite3_db_filename(sql->connection, "main"), suffix, NULL);

    return access(path, F_OK) == 0;
}

// A file that does not exist needs no copy.
static bool copy_file(const char *from, const char *to)
{
    auto_fd source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0) {
        return errno == ENOENT;
    }
    auto_fd target = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t copied = target;

    while (copied >= 0 && (copied = sendfile(target, source, NULL, GIB)) > 0) {
    }
    return copied == 0;
}

// A writer that died in a commit leaves a journal that only a writer can play back. So play it
// back into a private copy, which has no name by the time that this returns.
static Sql *open_recovered_copy(const char *path, GError **error)
{
    g_autofree char *directory = g_dir_make_tmp("pfleet-XXXXXX", error);
    if (directory == NULL) {
        return NULL;
    }
    g_autofree char *copy = g_build_filename(directory, "copy", NULL);
    bool copied = true;

    for (size_t i = 0; i < G_N_ELEMENTS(file_suffixes) && copied; i++) {
        g_autofree char *from = g_strconcat(path, file_suffixes[i], NULL);
        g_autofree char *to = g_strconcat(copy, file_suffixes[i], NULL);
        copied = copy_file(from, to) || fail_errno(error, "cannot recover it in %s", directory);
    }
    Sql *sql = copied ? connect_to(copy, "", SQLITE_OPEN_READWRITE) : NULL;
    if (sql != NULL) {
        sql_script(sql, "PRAGMA journal_mode = DELETE; PRAGMA query_only = ON");
        schema_check(sql);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(file_suffixes); i++) {
        g_autofree char *leftover = g_strconcat(copy, file_suffixes[i], NULL);
        unlink(leftover);
    }
    rmdir(directory);
    return sql;
}

static Sql *open_to_read(const char *path, GError **error)
{
    g_autoptr(Sql) sql = connect_to(path, "readonly_shm=1", SQLITE_OPEN_READONLY);
    char header[HEADER_SIZE];

    check_magic(sql);
    if (!sql_ok(sql)) {
        return g_steal_pointer(&sql);
    }
    read_header(sql, header);
    bool logged = header[HEADER_WRITE_VERSION] == 2;
    if (logged && !exists_beside(sql, "-wal")) {
        // A fleet's file at rest, beside which SQLite would otherwise create a log.
        sql_close(sql);
        sql = connect_to(path, "immutable=1", SQLITE_OPEN_READONLY);
    } else if (logged && !exists_beside(sql, "-shm")) {
        return open_recovered_copy(sqlite3_db_filename(sql->connection, "main"), error);
    }
    schema_check(sql);
    if (sqlite3_extended_errcode(sql->connection) == SQLITE_READONLY_ROLLBACK) {
        return open_recovered_copy(sqlite3_db_filename(sql->connection, "main"), error);
    }
    return g_steal_pointer(&sql);
}

// Merely opening a file to write plays back its log, which is not for an older release to do.
static Sql *refuse_if_newer(const char *path)
{
    g_autoptr(Sql) sql = open_to_read(path, NULL);

    if (sql == NULL || sql_check(sql, NULL) || !schema_is_newer(sql)) {
        return NULL;
    }
    schema_check(sql);
    return g_steal_pointer(&sql);
}

// A profile tells what every user of a host is doing. SQLite would create the file for all to read,
// and gives its journal and its log the file's mode.
static void create_private(const char *path)
{
    if (access(path, F_OK) != 0) {
        auto_fd fd G_GNUC_UNUSED = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    }
}

// A mode that lets in only a group is somebody's choice, and stays.
static void make_private(const Sql *sql)
{
    static const char *const suffixes[] = {"", "-journal", "-wal", "-shm"};

    for (size_t i = 0; i < G_N_ELEMENTS(suffixes) && sql_ok(sql); i++) {
        g_autofree char *path =
            g_strconcat(sqlite3_db_filename(sql->connection, "main"), suffixes[i], NULL);
        struct stat status;
        if (stat(path, &status) == 0 && (status.st_mode & S_IROTH) != 0) {
            chmod(path, status.st_mode & S_IRWXU);
        }
    }
}

static Sql *connect_to_write(const char *path, StoreMode mode, const char *parameters)
{
    create_private(path);
    Sql *sql = connect_to(path, parameters, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);

    check_magic(sql);
    if (sql_ok(sql) && sqlite3_db_readonly(sql->connection, "main") == 1) {
        sql_fail(sql, "it is read-only\nhint: run as its owner, or name another file");
    }
    schema_create(sql);
    schema_check(sql);
    make_private(sql);
    sql_script(sql, "PRAGMA secure_delete = OFF; PRAGMA cache_size = -32768");
    if (mode == STORE_FLEET) {
        // The read at the end creates the log, by which readers know that the file is live.
        sql_script(sql, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                        "PRAGMA journal_size_limit = 67108864; SELECT count(*) FROM events");
        // Agents keep what is refused, so there is little point in waiting for another writer.
        sql_script(sql, "PRAGMA busy_timeout = 1000");
    } else {
        sql_script(sql, "PRAGMA synchronous = NORMAL");
    }
    return sql;
}

// The log's index is a file too, and a full disk has no space for it. The VFS unix-excl keeps the
// index in this process's memory instead, and locks other processes out.
static Sql *connect_without_index_file(const char *path)
{
    Sql *sql = connect_to_write(path, STORE_FLEET, "vfs=unix-excl");

    if (sql_ok(sql)) { // readers take a log that has no such file for that of a dead writer
        g_autofree char *index =
            g_strconcat(sqlite3_db_filename(sql->connection, "main"), "-shm", NULL);
        auto_fd fd = open(index, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0) {
            error_set_errno(sql_failure(sql), "cannot create %s", index);
        }
    }
    return sql;
}

static Sql *open_to_write(const char *path, StoreMode mode)
{
    Sql *sql = refuse_if_newer(path) ?: connect_to_write(path, mode, "");

    if (mode == STORE_FLEET && !sql_ok(sql) &&
        sqlite3_extended_errcode(sql->connection) == SQLITE_IOERR_SHMSIZE) {
        sql_close(sql);
        return connect_without_index_file(path);
    }
    return sql;
}

Sql *database_open(const char *path, StoreMode mode, GError **error)
{
    g_autoptr(Sql) sql = NULL;

    if (check_file_type(path, mode, error)) {
        sql = mode == STORE_READ ? open_to_read(path, error) : open_to_write(path, mode);
    }
    if (sql == NULL || !sql_check(sql, error)) {
        g_prefix_error(error, "cannot open %s: ", path);
        return NULL;
    }
    return g_steal_pointer(&sql);
}

Sql *database_open_in_memory(GError **error)
{
    g_autoptr(Sql) sql = sql_open(":memory:", SQLITE_OPEN_READWRITE);

    schema_create(sql);
    return sql_check(sql, error) ? g_steal_pointer(&sql) : NULL;
}

bool database_copy(Sql *source, const char *path, GError **error)
{
    g_autoptr(Sql) copy = connect_to(path, "", SQLITE_OPEN_READWRITE);
    const char *name = sqlite3_db_filename(source->connection, "main");

    // The exclusive lock lets the copy leave WAL mode without files beside it.
    sql_script(copy, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF");
    sql_copy_from(copy, source);
    sql_script(copy, "PRAGMA journal_mode = DELETE");
    // Or a nightly job would rotate the sound backups away.
    if (SQL_NUMBER(copy, "SELECT count(*) FROM pragma_quick_check WHERE quick_check != 'ok'") > 0) {
        sql_fail_damaged(copy, "its pages");
    }
    if (sqlite3_uri_boolean(name, "immutable", false) && exists_beside(source, "-wal")) {
        sql_fail(copy, "the aggregator started meanwhile\nhint: try again");
    }
    return sql_check(copy, error);
}
