#include "aggregator/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "aggregator/store/sqlite/database.h"
#include "aggregator/store/sqlite/ingest.h"
#include "base/files.h"
#include "base/text.h"

struct Store {
    char *path;
    int writer_fd; // holds a shared flock; -1 in a reader
    Sql *sql;
    StoreLimits limits;
    Dictionary *dictionary;
    Forest *forest;
    int64_t data_version; // changes when another handle commits
};

Store *store_open(const char *path, StoreMode mode, GError **error)
{
    Sql *sql = database_open(path, mode, error);

    if (sql == NULL) {
        return NULL;
    }
    Store *store = g_new0(Store, 1);
    store->path = g_strdup(path);
    store->sql = sql;
    store->limits = STORE_LIMITS_DEFAULT;
    store->writer_fd = mode != STORE_READ ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    flock(store->writer_fd, LOCK_SH);
    return store;
}

bool store_is_being_written(const char *path)
{
    auto_fd fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static void forget_caches(Store *store)
{
    g_clear_pointer(&store->forest, forest_free);
    g_clear_pointer(&store->dictionary, dictionary_free);
}

void store_close(Store *store)
{
    forget_caches(store);
    sql_close(store->sql);
    fd_close(&store->writer_fd); // not before: closing any descriptor drops SQLite's own locks
    g_free(store->path);
    g_free(store);
}

Sql *store_sql(const Store *store)
{
    return store->sql;
}

void store_cancel(Store *store)
{
    store->sql->cancelled = true;
}

void store_set_limits(Store *store, StoreLimits limits)
{
    store->limits = limits;
}

static bool in_transaction(const Store *store)
{
    return sqlite3_get_autocommit(store->sql->connection) == 0;
}

static void begin(Store *store)
{
    if (in_transaction(store)) {
        return;
    }
    SQL_RUN(store->sql, "BEGIN IMMEDIATE");
    int64_t data_version = SQL_NUMBER(store->sql, "PRAGMA data_version");

    if (data_version != store->data_version) {
        forget_caches(store);
    }
    store->data_version = data_version;
}

static bool check_or_roll_back(Store *store, GError **error)
{
    if (sql_check(store->sql, error)) {
        return true;
    }
    g_prefix_error(error, "cannot write to %s: ", store->path);
    forget_caches(store);
    SQL_RUN(store->sql, "ROLLBACK");
    sql_check(store->sql, NULL); // SQLite may have rolled back already
    return false;
}

bool store_add(Store *store, const Pfleet__Batch *batch, GError **error)
{
    begin(store);
    store->dictionary = store->dictionary ?: dictionary_new(store->sql);
    store->forest = store->forest ?: forest_new(store->sql, &store->limits);
    ingest_batch(store->sql, store->dictionary, store->forest, batch);
    forest_trim(store->forest);
    if (dictionary_bytes(store->dictionary) > store->limits.name_bytes) {
        g_clear_pointer(&store->dictionary, dictionary_free);
    }
    return check_or_roll_back(store, error);
}

bool store_commit(Store *store, GError **error)
{
    if (in_transaction(store)) {
        SQL_RUN(store->sql, "COMMIT");
    }
    return check_or_roll_back(store, error);
}

GStrv store_retire(Store *store, const Pfleet__Retire *retire, GStrv allowed, GError **error)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    begin(store);
    SqlRows rows =
        SQL_ROWS(store->sql, "SELECT host, text FROM hosts JOIN names ON id = host ORDER BY text");
    while (sql_next(&rows)) {
        const char *name = sql_column_text(&rows, 1);
        if (text_matches_any(retire->globs, retire->n_globs, name) &&
            (allowed == NULL || text_matches_any(allowed, g_strv_length(allowed), name))) {
            SQL_RUN(store->sql, "INSERT OR IGNORE INTO retired (host) VALUES (?)",
                    sql_int(sql_column_int(&rows, 0)));
            g_strv_builder_add(names, name);
        }
    }
    sql_done(&rows);
    return check_or_roll_back(store, error) ? g_strv_builder_end(names) : NULL;
}
