#include "store/sqlite/format/rollup_queue.h"

#include "base/clock.h"

#define RETRY_NS (10 * NS_PER_MINUTE)

#define KEY_OF(pending)                                                                            \
    sql_int((pending)->level), sql_int((pending)->job), sql_int((pending)->start_ns),              \
        sql_int((pending)->host_group)

void pending_rollup_add(Sql *sql, const Window *window, RollupJob job, size_t bytes)
{
    PendingRollup pending = {
        window->level, job,
        round_down(window->start_ns, pending_rollup_period_ns(window->level, job)),
        window->host_group};

    SQL_RUN(sql,
            "INSERT INTO todo (level, job, start_ns, cohort, touched_ns, bytes) "
            "VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
            "ON CONFLICT DO UPDATE SET touched_ns = ?5, bytes = bytes + ?6",
            KEY_OF(&pending), sql_int(clock_wall_ns()), sql_int((int64_t)bytes + 1));
}

GArray *pending_rollup_list(Sql *sql, int64_t now_ns)
{
    GArray *list = g_array_new(false, false, sizeof(PendingRollup));
    g_auto(SqlRows) rows =
        SQL_ROWS(sql,
                 "SELECT level, job, start_ns, cohort, touched_ns, bytes FROM todo "
                 "WHERE level >= 0 AND level < ? AND failed_ns NOT BETWEEN ? AND ? "
                 "ORDER BY level, job, start_ns",
                 sql_int(LEVEL_DAY), sql_int(now_ns - RETRY_NS), sql_int(now_ns));

    while (sql_next(&rows)) {
        PendingRollup pending = {
            .level = (Level)sql_column_int(&rows, 0),
            .job = sql_column_int(&rows, 1) == JOB_GROUP_ROLLUP ? JOB_GROUP_ROLLUP : JOB_ROLL,
            .start_ns = round_down(sql_column_int(&rows, 2), 1),
            .host_group = (uint32_t)sql_column_int(&rows, 3),
            .touched_ns = round_down(sql_column_int(&rows, 4), 1),
            .bytes = sql_column_int(&rows, 5),
        };
        g_array_append_val(list, pending);
    }
    return list;
}

void pending_rollup_note_failure(Sql *sql, const PendingRollup *pending, int64_t now_ns)
{
    SQL_RUN(sql,
            "UPDATE todo SET failed_ns = ? WHERE (level, job, start_ns, cohort) = (?, ?, ?, ?)",
            sql_int(now_ns), KEY_OF(pending));
}

// Each new window adds at least 1 to `bytes`, so that column also serves as a version.
bool pending_rollup_is_current(Sql *sql, const PendingRollup *pending)
{
    return SQL_NUMBER(sql,
                      "SELECT bytes = ? FROM todo "
                      "WHERE (level, job, start_ns, cohort) = (?, ?, ?, ?)",
                      sql_int(pending->bytes), KEY_OF(pending)) != 0;
}

void pending_rollup_remove(Sql *sql, const PendingRollup *pending)
{
    SQL_RUN(sql, "DELETE FROM todo WHERE (level, job, start_ns, cohort) = (?, ?, ?, ?)",
            KEY_OF(pending));
}
