#include "base/text.h"
#include "store/snapshot.h"
#include "store/sqlite/format/captures.h"
#include "store/sqlite/format/checksum.h"
#include "store/sqlite/handle.h"

// A statement for list_names(), of the names whose ids another one selects.
#define NAMES_AMONG(ids)                                                                           \
    "SELECT text, " IS_DAMAGED(NAMES_COLUMNS) " FROM " CHECKED("names") " WHERE id IN (" ids       \
                                                                        ") ORDER BY text"

static GPtrArray *list_names(SqlRows rows)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    while (sql_next(&rows)) {
        const char *name = sql_column_text(&rows, 0);
        if (sql_column_int(&rows, 1) != 0) {
            sql_fail_damaged(rows.sql, "a name");
        }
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

// Hosts first, so that the times cover them even if a writer commits in between.
static void outline_continuous(Sql *sql, StoreCatalog *catalog)
{
    catalog->hosts = list_names(SQL_ROWS(sql, NAMES_AMONG("SELECT host FROM hosts")));
    catalog->first_start_ns = first_start_ns(sql);
    catalog->last_start_ns = SQL_NUMBER(sql, "SELECT max(start_ns) FROM hosts");
    catalog->last_end_ns = SQL_NUMBER(sql, "SELECT max(end_ns) FROM hosts");
}

static void outline_capture(Sql *sql, uint32_t id, StoreCatalog *catalog)
{
    WindowRange range = capture_range(sql, id);

    catalog->hosts = list_names(SQL_ROWS(
        sql,
        NAMES_AMONG("SELECT host FROM origins WHERE id IN (SELECT origin FROM windows "
                    "WHERE level = ? AND start_ns >= ? AND start_ns < ? AND cohort = ?)"),
        sql_int(range.level), sql_int(range.since_ns), sql_int(range.until_ns), sql_int(id)));
    catalog->first_start_ns = range.since_ns;
    catalog->last_start_ns = range.until_ns - 1;
    catalog->last_end_ns = SQL_NUMBER(sql, "SELECT end_ns FROM captures WHERE id = ?", sql_int(id));
}

StoreCatalog *file_store_catalog(Store *base, const char *capture, GError **error)
{
    FileStore *store = file_store(base);
    Sql *sql = store->sql;
    g_autoptr(StoreCatalog) catalog = g_new0(StoreCatalog, 1);

    if (capture != NULL) {
        outline_capture(sql, capture_find(sql, capture), catalog);
    } else {
        outline_continuous(sql, catalog);
    }
    catalog->events = list_names(SQL_ROWS(sql, NAMES_AMONG("SELECT name FROM events")));
    return sql_check(sql, error) ? g_steal_pointer(&catalog) : NULL;
}

GArray *file_store_captures(Store *base, GError **error)
{
    FileStore *store = file_store(base);
    g_autoptr(GArray) captures = capture_outlines_new();
    SqlRows rows = SQL_ROWS(store->sql, "SELECT name, start_ns, end_ns FROM captures "
                                        "WHERE name NOTNULL ORDER BY start_ns DESC, name");

    while (sql_next(&rows)) {
        const char *name = sql_column_text(&rows, 0);
        CaptureOutline capture = {text_from_bytes(name, strlen(name)),
                                  round_down(sql_column_int(&rows, 1), 1),
                                  round_down(sql_column_int(&rows, 2), 1)};
        g_array_append_val(captures, capture);
    }
    sql_done(&rows);
    return sql_check(store->sql, error) ? g_steal_pointer(&captures) : NULL;
}
