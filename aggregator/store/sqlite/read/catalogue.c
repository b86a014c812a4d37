#include "aggregator/store/slice.h"
#include "aggregator/store/sqlite/format/levels.h"
#include "aggregator/store/sqlite/handle.h"
#include "base/text.h"

void catalogue_free(Catalogue *catalogue)
{
    g_ptr_array_unref(catalogue->events);
    g_ptr_array_unref(catalogue->hosts);
    g_free(catalogue);
}

static GPtrArray *list_names(SqlRows rows)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    while (sql_next(&rows)) {
        const char *name = sql_column_text(&rows, 0);
        g_ptr_array_add(names, text_from_bytes(name, strlen(name)));
    }
    sql_done(&rows);
    return names;
}

// A coarse window starts before its first batch, so it counts only if finer ones have expired.
static int64_t first_start_ns(Sql *sql)
{
    Marks marks = marks_read(sql);
    int64_t first_ns = level_first_start_ns(sql, LEVEL_BATCH, 0);

    for (Level level = LEVEL_5M; level < LEVEL_COUNT; level++) {
        int64_t start_ns = level_first_start_ns(sql, level, 0);
        if (start_ns < marks.of[levels[level - 1].tier]) {
            first_ns = MIN(first_ns, start_ns);
        }
    }
    return MAX(first_ns, marks.of[TIER_YEAR]);
}

Catalogue *store_catalogue(Store *store, GError **error)
{
    Sql *sql = store->sql;
    g_autoptr(Catalogue) catalogue = g_new0(Catalogue, 1);

    // Hosts first, so that the times cover them even if a writer commits in between.
    catalogue->hosts = list_names(
        SQL_ROWS(sql, "SELECT text FROM hosts JOIN names ON names.id = host ORDER BY text"));
    catalogue->events = list_names(SQL_ROWS(
        sql, "SELECT text FROM names WHERE id IN (SELECT name FROM events) ORDER BY text"));
    catalogue->first_start_ns = first_start_ns(sql);
    catalogue->last_start_ns = SQL_NUMBER(sql, "SELECT max(start_ns) FROM hosts");
    catalogue->last_end_ns = SQL_NUMBER(sql, "SELECT max(end_ns) FROM hosts");
    return sql_check(sql, error) ? g_steal_pointer(&catalogue) : NULL;
}
