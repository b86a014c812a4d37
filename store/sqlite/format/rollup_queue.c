#include "store/sqlite/format/rollup_queue.h"

#include "base/clock.h"

#define RETRY_NS (10 * NS_PER_MINUTE)

#define KEY_OF(todo)                                                                               \
    sql_int((todo)->level), sql_int((todo)->job), sql_int((todo)->start_ns), sql_int((todo)->cohort)

void todo_add(Sql *sql, const Window *window, Job job, size_t bytes)
{
    Todo todo = {window->level, job,
                 round_down(window->start_ns, todo_period_ns(window->level, job)), window->cohort};

    SQL_RUN(sql,
            "INSERT INTO todo (level, job, start_ns, cohort, touched_ns, bytes) "
            "VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
            "ON CONFLICT DO UPDATE SET touched_ns = ?5, bytes = bytes + ?6",
            KEY_OF(&todo), sql_int(clock_wall_ns()), sql_int((int64_t)bytes + 1));
}

GArray *todo_list(Sql *sql, int64_t now_ns)
{
    GArray *list = g_array_new(false, false, sizeof(Todo));
    g_auto(SqlRows) rows =
        SQL_ROWS(sql,
                 "SELECT level, job, start_ns, cohort, touched_ns, bytes FROM todo "
                 "WHERE level >= 0 AND level < ? AND failed_ns NOT BETWEEN ? AND ? "
                 "ORDER BY level, job, start_ns",
                 sql_int(LEVEL_DAY), sql_int(now_ns - RETRY_NS), sql_int(now_ns));

    while (sql_next(&rows)) {
        Todo todo = {
            .level = (Level)sql_column_int(&rows, 0),
            .job = sql_column_int(&rows, 1) == JOB_POOL ? JOB_POOL : JOB_ROLL,
            .start_ns = round_down(sql_column_int(&rows, 2), 1),
            .cohort = (uint32_t)sql_column_int(&rows, 3),
            .touched_ns = round_down(sql_column_int(&rows, 4), 1),
            .bytes = sql_column_int(&rows, 5),
        };
        g_array_append_val(list, todo);
    }
    return list;
}

void todo_note_failure(Sql *sql, const Todo *todo, int64_t now_ns)
{
    SQL_RUN(sql,
            "UPDATE todo SET failed_ns = ? WHERE (level, job, start_ns, cohort) = (?, ?, ?, ?)",
            sql_int(now_ns), KEY_OF(todo));
}

bool todo_has_finer(Sql *sql, const Todo *todo)
{
    WindowRange range = todo_range(todo);

    return SQL_NUMBER(sql,
                      "SELECT 1 FROM todo WHERE level IN (0, 1) AND level < ? AND job = ? "
                      "AND start_ns >= ? AND start_ns < ? AND cohort = ?",
                      sql_int(todo->level), sql_int(JOB_ROLL), sql_int(range.since_ns),
                      sql_int(range.until_ns), sql_int(todo->cohort)) != 0;
}

bool todo_is_current(Sql *sql, const Todo *todo)
{
    return SQL_NUMBER(sql,
                      "SELECT bytes = ? FROM todo "
                      "WHERE (level, job, start_ns, cohort) = (?, ?, ?, ?)",
                      sql_int(todo->bytes), KEY_OF(todo)) != 0;
}

void todo_remove(Sql *sql, const Todo *todo)
{
    SQL_RUN(sql, "DELETE FROM todo WHERE (level, job, start_ns, cohort) = (?, ?, ?, ?)",
            KEY_OF(todo));
}

GArray *todo_unrolled(Sql *sql, Level level, int64_t since_ns, int64_t until_ns)
{
    GArray *ranges = g_array_new(false, false, sizeof(WindowRange));
    g_auto(SqlRows) rows =
        SQL_ROWS(sql,
                 "SELECT DISTINCT start_ns FROM todo WHERE (level, job) = (?, ?) "
                 "AND start_ns >= ? AND start_ns < ? ORDER BY start_ns",
                 sql_int(level), sql_int(JOB_ROLL), sql_int(since_ns), sql_int(until_ns));

    while (sql_next(&rows)) {
        WindowRange range = todo_range(&(Todo){level, JOB_ROLL, sql_column_int(&rows, 0)});
        g_array_append_val(ranges, range);
    }
    return ranges;
}
