#include "store/sqlite/format/levels.h"

Marks marks_read(Sql *sql)
{
    g_auto(SqlRows) rows = SQL_ROWS(sql, "SELECT id, value FROM marks");
    Marks marks = {0};

    while (sql_next(&rows)) {
        uint64_t id = (uint64_t)sql_column_int(&rows, 0);
        if (id < MARK_COUNT) {
            marks.of[id] = round_down(sql_column_int(&rows, 1), 1);
        }
    }
    return marks;
}

ExpiryCutoffs cutoffs_read(Sql *sql)
{
    Marks marks = marks_read(sql);
    ExpiryCutoffs cutoffs = {0};

    // Captures need no cutoff, since the table `captures` says which have expired.
    memcpy(cutoffs.of, marks.of, KIND_CAPTURES * sizeof *cutoffs.of);
    return cutoffs;
}

void mark_set(Sql *sql, int mark, int64_t value)
{
    SQL_RUN(sql, "REPLACE INTO marks (id, value) VALUES (?, ?)", sql_int(mark), sql_int(value));
}

int64_t level_first_start_ns(Sql *sql, Level level, int64_t since_ns)
{
    return SQL_NUMBER(
        sql, "SELECT ifnull(min(start_ns), ?) FROM windows WHERE level = ? AND start_ns >= ?",
        sql_int(END_OF_TIME_NS), sql_int(level), sql_int(since_ns));
}
