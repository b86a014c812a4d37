// The hosts, events and captures that the file knows of.
#include "base/text.h"
#include "store/sqlite/format/captures.h"
#include "store/sqlite/format/checksum.h"
#include "store/sqlite/handle.h"
#include "store/sqlite/read/snapshot.h"

// A statement for list_names(), of the names whose ids another one selects.
#define NAMES_AMONG(ids)                                                                           \
    "SELECT text, " IS_DAMAGED(NAMES_COLUMNS) " FROM " CHECKED("names") " WHERE id IN (" ids ")"

static void list_names(GPtrArray *names, SqlRows rows)
{
    while (sql_next_intact(&rows, "a name")) {
        const char *name = sql_column_text(&rows, 0);
        g_ptr_array_add(names, text_from_bytes(name, strlen(name)));
    }
    sql_done(&rows);
}

// A rolled-up window starts with its period, which may be before its first batch. So its start is
// used only where the finer windows have expired.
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

// The hosts are read first, so that the times cover them even if a writer commits in between.
static void outline_continuous(Sql *sql, StoreCatalog *catalog)
{
    list_names(catalog->hosts, SQL_ROWS(sql, NAMES_AMONG("SELECT host FROM hosts")));
    catalog->first_start_ns = first_start_ns(sql);
    catalog->last_start_ns = SQL_NUMBER(sql, "SELECT max(start_ns) FROM hosts");
    catalog->last_end_ns = SQL_NUMBER(sql, "SELECT max(end_ns) FROM hosts");
}

static void outline_capture(Sql *sql, uint32_t id, StoreCatalog *catalog)
{
    WindowRange range = capture_range(sql, id);

    list_names(
        catalog->hosts,
        SQL_ROWS(sql,
                 NAMES_AMONG("SELECT host FROM origins WHERE id IN (SELECT origin FROM windows "
                             "WHERE level = ? AND start_ns >= ? AND start_ns < ? AND cohort = ?)"),
                 sql_int(range.level), sql_int(range.since_ns), sql_int(range.until_ns),
                 sql_int(id)));
    catalog->first_start_ns = range.since_ns;
    catalog->last_start_ns = range.until_ns - 1;
    catalog->last_end_ns = SQL_NUMBER(sql, "SELECT end_ns FROM captures WHERE id = ?", sql_int(id));
}

bool file_store_catalog(Store *store, const char *capture, StoreCatalog *catalog, GError **error)
{
    Sql *sql = file_store(store)->sql;

    if (capture != NULL) {
        outline_capture(sql, capture_find(sql, capture), catalog);
    } else {
        outline_continuous(sql, catalog);
    }
    list_names(catalog->events, SQL_ROWS(sql, NAMES_AMONG("SELECT name FROM events")));
    return sql_check(sql, error);
}

bool file_store_captures(Store *store, GArray *captures, GError **error)
{
    Sql *sql = file_store(store)->sql;
    SqlRows rows = SQL_ROWS(sql, "SELECT name, start_ns, end_ns FROM captures WHERE name NOTNULL");

    while (sql_next(&rows)) {
        const char *name = sql_column_text(&rows, 0);
        CaptureOutline capture = {text_from_bytes(name, strlen(name)),
                                  round_down(sql_column_int(&rows, 1), 1),
                                  round_down(sql_column_int(&rows, 2), 1)};
        g_array_append_val(captures, capture);
    }
    sql_done(&rows);
    return sql_check(sql, error);
}
