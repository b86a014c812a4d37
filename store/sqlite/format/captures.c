#include "store/sqlite/format/captures.h"

uint32_t capture_find(Sql *sql, const char *name)
{
    return (uint32_t)SQL_NUMBER(sql, "SELECT id FROM captures WHERE name = ?", sql_text(name))
               ?: CAPTURE_UNKNOWN;
}

uint32_t capture_note_batch(Sql *sql, const Pfleet__Batch *batch)
{
    SqlValue name = sql_text(batch->capture);
    SqlValue start = sql_int(batch->start_ns);
    SqlValue end = sql_int(batch->start_ns + (int64_t)batch->duration_ns);
    int64_t id = SQL_NUMBER(sql,
                            "UPDATE captures SET (start_ns, last_start_ns, end_ns) = "
                            "(min(start_ns, ?2), max(last_start_ns, ?2), max(end_ns, ?3)) "
                            "WHERE name = ?1 RETURNING id",
                            name, start, end);

    return (uint32_t)(id
                          ?: SQL_INSERT(sql,
                                        "INSERT INTO captures (name, start_ns, last_start_ns, "
                                        "end_ns) VALUES (?1, ?2, ?2, ?3)",
                                        name, start, end));
}

WindowRange capture_range(Sql *sql, uint32_t id)
{
    g_auto(SqlRows) rows = SQL_ROWS(
        sql, "SELECT min(start_ns), max(last_start_ns) + 1 FROM captures WHERE ? IN (id, 0)",
        sql_int(id));
    WindowRange range = {LEVEL_CAPTURE, .host_group = id};

    if (sql_next(&rows)) {
        range.since_ns = sql_column_int(&rows, 0);
        range.until_ns = sql_column_int(&rows, 1);
    }
    return range;
}
