#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "store/disk.h"
#include "store/maintenance.h"
#include "store/maintenance/expiry.h"
#include "store/sqlite/format/database.h"
#include "store/sqlite/format/levels.h"
#include "store/sqlite/format/schema.h"
#include "store/sqlite/handle.h"
#include "store/sqlite/write/file_space.h"
#include "store/sqlite/write/ingest.h"
#include "store/sqlite/write/receipts.h"
#include "store/sqlite/write/repair.h"

bool store_is_being_written(const char *path)
{
    auto_fd fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void store_forget_names(FileStore *store)
{
    g_clear_pointer(&store->dictionary, dictionary_free);
}

static void forget_caches(FileStore *store)
{
    g_clear_pointer(&store->open_trees, open_trees_free);
    store_forget_names(store);
}

static void close_tree(FileStore *store, int64_t tree)
{
    if (store->open_trees != NULL) {
        open_trees_forget(store->open_trees, tree);
    }
}

void store_drop_tree(FileStore *store, int64_t tree)
{
    close_tree(store, tree);
    tree_delete(store->sql, tree);
}

void store_drop_sites(FileStore *store, int64_t tree)
{
    close_tree(store, tree);
    SQL_RUN(store->sql, "UPDATE trees SET sealed = 1 WHERE id = ?", sql_int(tree));
    tree_delete_sites(store->sql, tree);
}

void store_drop_capture(FileStore *store, uint32_t capture)
{
    for (int64_t tree; (tree = SQL_NUMBER(store->sql, "SELECT id FROM trees WHERE capture = ?",
                                          sql_int(capture))) != 0;) {
        store_drop_tree(store, tree);
    }
    SQL_RUN(store->sql, "DELETE FROM captures WHERE id = ?", sql_int(capture));
}

static void close_store(Store *base)
{
    FileStore *store = file_store(base);
    forget_caches(store);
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

static bool in_transaction(const FileStore *store)
{
    return sqlite3_get_autocommit(store->sql->connection) == 0;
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

    if (in_transaction(store)) {
        commit_after_readers(store->sql);
    }
    return store_check_write(store, error);
}

// Earlier writes are committed before a refusal, so that they do not fail with it.
static bool make_room(FileStore *store, bool is_for_batch, GError **error)
{
    FileSpace space = file_space_measure(store->sql, store->size_max);
    bool is_full = is_for_batch && file_space_is_full(&space);
    bool is_disk_full = is_for_batch && file_space_disk_is_full(&space);
    bool is_log_long = file_space_log_is_long(store->sql, &space);

    if ((is_full || is_disk_full || is_log_long) && !commit(&store->base, error)) {
        return false;
    }
    if (!in_transaction(store) && file_space_checkpoint_pages(&space) != store->checkpoint_pages) {
        file_space_limit_log(store->sql, &space);
        store->checkpoint_pages = file_space_checkpoint_pages(&space);
    }
    if (is_disk_full) {
        sql_fail(store->sql, "the disk is full\nhint: " DISK_SHORT_HINT);
    }
    if (is_log_long) {
        file_space_empty_log(store->sql);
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
    if (!in_transaction(store)) {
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

// The dictionary stamps each name with the day on first use, so a later day needs a fresh one.
static void add_new_batch(FileStore *store, const Pfleet__Batch *batch)
{
    int64_t day = batch->start_ns / NS_PER_DAY;

    if (store->dictionary != NULL &&
        (day > dictionary_day(store->dictionary) ||
         dictionary_bytes(store->dictionary) > store->limits.name_bytes)) {
        store_forget_names(store);
    }
    store->dictionary = store->dictionary ?: dictionary_new(store->sql, day);
    store->open_trees = store->open_trees ?: open_trees_new(store->sql, &store->limits);
    ingest_batch(store->sql, store->dictionary, store->open_trees, batch);
    open_trees_trim(store->open_trees);
}

static bool add(Store *base, const Pfleet__Batch *batch, GError **error)
{
    FileStore *store = file_store(base);

    if (!store_begin_growing(store, error)) {
        return false;
    }
    ExpiryCutoffs cutoffs = cutoffs_read(store->sql);

    if (!store_check_write(store, error) || !expiry_check_batch(&cutoffs, batch, error)) {
        return false;
    }
    if (receipts_add(store->sql, batch)) {
        add_new_batch(store, batch);
    }
    return store_check_write(store, error);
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
    .add = add,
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
