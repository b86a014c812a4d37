#include "store/sqlite/format/uploaded_symbols.h"

void uploaded_symbols_put(Sql *sql, const char *build_id, const Run *run, ProtobufCBinaryData frame,
                          int64_t day)
{
    SqlValue of_lines = sql_int(run->spans[0].line != 0);
    SqlValue start = sql_int((int64_t)run->spans[0].start);
    SqlValue end = sql_int((int64_t)run->end);

    SQL_RUN(sql,
            "DELETE FROM supplied WHERE (build_id, of_lines) = (?, ?) AND end > ? AND start < ?",
            sql_text(build_id), of_lines, start, end);
    SQL_RUN(sql,
            "INSERT INTO supplied (day, build_id, of_lines, start, end, data) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            sql_int(day), sql_text(build_id), of_lines, start, end,
            sql_blob(frame.data, frame.len));
}

// No stored runs overlap, so any order is as good as the oldest first.
static void list_runs(void *sql, uint64_t build, bool of_lines, UploadedSymbols *uploaded)
{
    g_auto(SqlRows) rows =
        SQL_ROWS(sql,
                 "SELECT start, end, id FROM supplied WHERE of_lines = ? "
                 "AND build_id = (SELECT text FROM names WHERE id = ?) ORDER BY end",
                 sql_int(of_lines), sql_int((int64_t)build));

    while (sql_next(&rows)) {
        StoredRun stored = {(uint64_t)sql_column_int(&rows, 0), (uint64_t)sql_column_int(&rows, 1),
                            sql_column_int(&rows, 2)};
        uploaded_symbols_add(uploaded, stored);
    }
}

static const Run *unpack_run(void *sql, const StoredRun *stored, Arena *arena)
{
    g_auto(SqlRows) rows =
        SQL_ROWS(sql, "SELECT data FROM supplied WHERE id = ?", sql_int(stored->id));

    if (!sql_next(&rows)) {
        return NULL;
    }
    Cursor frame = sql_column_bytes(&rows, 0);
    const Run *run = run_unpack(arena, frame.at, frame.left, NULL);
    if (run == NULL) {
        sql_fail_damaged(sql, "some uploaded symbols");
    }
    return run;
}

UploadedSymbols *uploaded_symbols_new(Sql *sql)
{
    return uploaded_symbols_from((RunSource){list_runs, unpack_run, sql});
}
