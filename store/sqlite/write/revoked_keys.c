// The table `revoked_keys`.
#include "store/sqlite/format/schema.h"
#include "store/sqlite/handle.h"
#include "transport/key_file.h"

GArray *file_store_revoked_keys(Store *base, GError **error)
{
    Sql *sql = file_store(base)->sql;
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(CurveKey));

    if (schema_is_older(sql)) {
        return g_steal_pointer(&keys);
    }
    g_auto(SqlRows) rows = SQL_ROWS(sql, "SELECT public_key FROM revoked_keys");

    while (sql_next(&rows)) {
        Cursor key = sql_column_bytes(&rows, 0);
        g_array_append_vals(keys, key.at, key.left == sizeof(CurveKey) ? 1 : 0);
    }
    return sql_check(sql, error) ? g_steal_pointer(&keys) : NULL;
}

bool file_store_add_revoked_keys(Store *base, const GArray *keys, GError **error)
{
    FileStore *store = file_store(base);

    if (!store_begin(store, error)) {
        return false;
    }
    for (size_t i = 0; i < keys->len; i++) {
        SQL_RUN(store->sql, "INSERT OR IGNORE INTO revoked_keys (public_key) VALUES (?)",
                sql_blob(&g_array_index(keys, CurveKey, i), sizeof(CurveKey)));
    }
    return store_check_write(store, error);
}
