#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "store/disk.h"
#include "store/maintenance.h"
#include "store/sqlite/format/database.h"
#include "store/sqlite/format/schema.h"
#include "store/sqlite/handle.h"
#include "store/sqlite/write/dictionary.h"
#include "store/sqlite/write/file_space.h"
#include "store/sqlite/write/open_trees.h"
#include "store/sqlite/write/repair.h"

bool store_is_being_written(const char *path)
{
    auto_fd fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static void forget_caches(FileStore *store)
{
    g_ptr_array_set_size(store->open_trees->trees, 0);
    dictionary_forget(store->dictionary);
}

static void close_store(Store *base)
{
    FileStore *store = file_store(base);
    dictionary_forget(store->dictionary);
    g_free(store->dictionary);
    open_trees_free(store->open_trees);
    sql_close(store->sql);
    fd_close(&store->writer_fd); // not before: closing any descriptor drops SQLite's own locks
    g_free(store->path);
    g_free(store);
}

static void cancel(Store *store)
{
    file_store(store)->sql->cancelled = true;
}

void store_set_limits(Store *store, StoreLimits limits)
{
    file_store(store)->limits = limits;
}

void store_set_retention(Store *store, const Retention *retention)
{
    file_store(store)->has_size_max = true;
    file_store(store)->size_max = retention->size_max;
}

// A repair reads the whole dictionary, and the damage may be elsewhere, so it is tried once a
// minute.
static bool repair_if_due(FileStore *store)
{
    int64_t now_ns = clock_monotonic_ns();

    if (now_ns < store->next_repair_ns) {
        return false;
    }
    store->next_repair_ns = now_ns + NS_PER_MINUTE;
    return repair_dictionary(store->sql);
}

bool store_check_write(FileStore *store, GError **error)
{
    bool is_damaged = sql_is_damaged(store->sql);

    if (sql_check(store->sql, error)) {
        return true;
    }
    g_prefix_error(error, "cannot write to %s: ", store->path);
    forget_caches(store);
    SQL_RUN(store->sql, "ROLLBACK");
    sql_check(store->sql, NULL); // SQLite may have rolled back already
    if (is_damaged && repair_if_due(store)) {
        g_clear_error(error);
        error_set(error, ERROR_FAILED,
                  "cannot write to %s: a name in it was damaged, and has now been repaired\n"
                  "hint: try again, as agents do; and check its disk",
                  store->path);
    }
    return false;
}

// Only a query of a recording can hold up a commit. Giving up would end the recording, and lose
// what it has collected meanwhile, so the commit waits for as long as the query takes.
static void commit_after_readers(Sql *sql)
{
    int usual_ms = (int)SQL_NUMBER(sql, "PRAGMA busy_timeout");

    if (sql_ok(sql)) {
        sqlite3_busy_timeout(sql->connection, INT_MAX);
        SQL_RUN(sql, "COMMIT");
        sqlite3_busy_timeout(sql->connection, usual_ms);
    }
}

static bool commit(Store *base, GError **error)
{
    FileStore *store = file_store(base);

    if (sql_in_transaction(store->sql)) {
        commit_after_readers(store->sql);
    }
    return store_check_write(store, error);
}

// Earlier writes are committed before a refusal, so that they do not fail with it.
static bool make_room(FileStore *store, bool is_for_batch, GError **error)
{
    FileSpace space = file_space_measure(store->sql, store->size_max);
    bool is_full = is_for_batch && space.is_full;
    bool is_disk_full = is_for_batch && space.is_disk_full;
    bool is_log_long = file_space_log_is_long(store->sql, &space);

    if ((is_full || is_disk_full || is_log_long) && !commit(&store->base, error)) {
        return false;
    }
    if (!sql_in_transaction(store->sql) && space.checkpoint_pages != store->checkpoint_pages) {
        file_space_limit_log(store->sql, &space);
        store->checkpoint_pages = space.checkpoint_pages;
    }
    if (is_disk_full) {
        sql_fail(store->sql, "the disk is full\nhint: " DISK_SHORT_HINT);
    }
    if (is_log_long) {
        SQL_RUN(store->sql, "PRAGMA wal_checkpoint(TRUNCATE)"); // fails while a query reads it
        is_log_long = file_space_log_is_long(store->sql, &space);
    }
    return store_check_write(store, error) &&
           (!(is_full || is_log_long) ||
            fail(error, ERROR_FAILED,
                 "cannot write to %s: it is at its limit of %s bytes until %s\n"
                 "hint: if this lasts, raise --max-size",
                 store->path, sum_format_grouped((Sum)space.size_max).text,
                 is_full ? "old data has expired" : "its readers have finished"));
}

static bool begin(FileStore *store, bool is_for_batch, GError **error)
{
    if (store->has_size_max && !make_room(store, is_for_batch, error)) {
        return false;
    }
    if (!sql_in_transaction(store->sql)) {
        SQL_RUN(store->sql, "BEGIN IMMEDIATE");
        schema_upgrade(store->sql);
        int64_t data_version = SQL_NUMBER(store->sql, "PRAGMA data_version");
        if (data_version != store->data_version) { // another process may have removed cached rows
            forget_caches(store);
        }
        store->data_version = data_version;
    }
    return store_check_write(store, error);
}

bool store_begin(FileStore *store, GError **error)
{
    return begin(store, false, error);
}

bool store_begin_growing(FileStore *store, GError **error)
{
    return begin(store, true, error);
}

static bool retire_hosts(Store *base, GStrv hosts, GError **error)
{
    FileStore *store = file_store(base);

    if (!store_begin(store, error)) {
        return false;
    }
    for (char **name = hosts; *name != NULL; name++) {
        SQL_RUN(store->sql, "INSERT OR IGNORE INTO retired SELECT id FROM names WHERE text = ?",
                sql_text(*name));
    }
    return store_check_write(store, error);
}

static Store *open_reader(Store *store, GError **error)
{
    return store_open(file_store(store)->path, STORE_READ, error);
}

static const Engine engine = {
    .pace = {.commit_ns = 100 * NS_PER_MS, .maintenance_ns = NS_PER_SECOND},
    .reader = &file_reader,
    .open_reader = open_reader,
    .close = close_store,
    .cancel = cancel,
    .add = file_store_add,
    .commit = commit,
    .retire = retire_hosts,
    .remove = file_store_delete,
    .add_symbols = file_store_add_symbols,
    .revoked_keys = file_store_revoked_keys,
    .add_revoked_keys = file_store_add_revoked_keys,
    .find_stored_batches = file_store_find_stored_batches,
    .prepare_job = file_store_prepare_job,
    .apply_job = file_store_apply_job,
    .maintenance_job_free = file_job_free,
};

static Store *store_around(Sql *sql, const char *path)
{
    if (sql == NULL) {
        return NULL;
    }
    FileStore *store = g_new(FileStore, 1);
    *store = (FileStore){{&engine}, g_strdup(path), -1, sql, STORE_LIMITS_DEFAULT};
    store->dictionary = g_new0(Dictionary, 1);
    store->open_trees = open_trees_new(sql, &store->limits);
    return &store->base;
}

Store *store_open(const char *path, StoreMode mode, GError **error)
{
    Store *store = store_around(database_open(path, mode, error), path);

    if (store != NULL && mode != STORE_READ) {
        file_store(store)->writer_fd = open(path, O_RDONLY | O_CLOEXEC);
        flock(file_store(store)->writer_fd, LOCK_SH);
    }
    return store;
}

Store *store_open_scratch(GError **error)
{
    return store_around(database_open_in_memory(error), "memory");
}
