#include "store/sqlite/format/window_ranges.h"

#include "store/sqlite/format/captures.h"
#include "store/sqlite/format/rollup_queue.h"

static void add_range(Sql *sql, Stretch stretch, GArray *ranges)
{
    if (stretch.since_ns >= stretch.until_ns) {
        return;
    }
    WindowRange range = {stretch.level, stretch.since_ns, stretch.until_ns};
    g_array_append_val(ranges, range);
    for (Level finer = stretch.level; finer-- > LEVEL_BATCH;) {
        g_auto(SqlRows) unrolled =
            SQL_ROWS(sql,
                     "SELECT DISTINCT start_ns FROM todo WHERE (level, job) = (?, ?) "
                     "AND start_ns >= ? AND start_ns < ? ORDER BY start_ns",
                     sql_int(finer), sql_int(JOB_ROLL), sql_int(stretch.since_ns),
                     sql_int(stretch.until_ns));
        while (sql_next(&unrolled)) {
            range = pending_rollup_range(
                &(PendingRollup){finer, JOB_ROLL, sql_column_int(&unrolled, 0)});
            g_array_append_val(ranges, range);
        }
    }
}

GArray *window_ranges_of_finest_stacks(Sql *sql, const Marks *marks)
{
    GArray *ranges = g_array_new(false, false, sizeof(WindowRange));
    Stretch stretch = {.since_ns = END_OF_TIME_NS};

    for (Level level = LEVEL_BATCH; level < LEVEL_DAY; level++) {
        stretch = (Stretch){level, marks->of[levels[level].stacks_tier], stretch.since_ns};
        add_range(sql, stretch, ranges);
    }
    return ranges;
}

GArray *window_ranges_of_plan(Sql *sql, const Plan *plan)
{
    GArray *ranges = g_array_new(false, false, sizeof(WindowRange));
    g_autoptr(GArray) stretches = plan_stretches(plan);

    for (size_t i = 0; i < stretches->len; i++) {
        Stretch stretch = g_array_index(stretches, Stretch, i);
        if (stretch.level == LEVEL_CAPTURE) {
            WindowRange range = capture_range(sql, (uint32_t)plan->capture);
            range.since_ns = MAX(range.since_ns, stretch.since_ns);
            range.until_ns = MIN(range.until_ns, stretch.until_ns);
            g_array_append_val(ranges, range);
        } else {
            add_range(sql, stretch, ranges);
        }
    }
    return ranges;
}
