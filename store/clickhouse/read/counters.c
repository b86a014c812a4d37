// Adds up the counters of a snapshot's windows.
#include "store/clickhouse/read/snapshot.h"

// The fields of a counter in `counter_halves`, which holds each as its low and its high half.
enum {
    FIELD_VALUE,
    FIELD_RAW,
    FIELD_ENABLED,
    FIELD_RUNNING,
    HALVES_PER_COUNTER = 8,
};

typedef struct {
    char *low;
    char *high;
} Halves;

// Zeros in a window that does not meet the condition.
static Halves field_sql(ClusterSnapshot *snapshot, const char *place, int field,
                        const char *condition)
{
    char *halves[2];

    for (int half = 0; half < 2; half++) {
        halves[half] =
            SNAPSHOT_SQL(snapshot, "counter_halves[%s * %d - %d] * (%s)", place, HALVES_PER_COUNTER,
                         HALVES_PER_COUNTER - 1 - 2 * field - half, condition);
    }
    return (Halves){halves[0], halves[1]};
}

static char *sum_sql(ClusterSnapshot *snapshot, Halves halves)
{
    return snapshot_keep(snapshot, wide_sum_sql(halves.low, halves.high));
}

// SQL about a window's readings of an event and its divisor.
typedef struct {
    char *above; // these two are their places in the arrays
    char *below;
    char *has_both;
    char *status; // the worse one's
    char *counts;
} Readings;

static Readings readings_sql(ClusterSnapshot *snapshot, const EventCoverage *event,
                             const EventCoverage *divisor)
{
    char *above = SNAPSHOT_SQL(snapshot, "indexOf(counter_event, %" PRIu64 ")", event->id);
    char *below =
        SNAPSHOT_SQL(snapshot, "indexOf(counter_event, %" PRIu64 ")", (divisor ?: event)->id);
    char *has_both = SNAPSHOT_SQL(snapshot, "%s > 0 AND %s > 0", above, below);
    char *status =
        SNAPSHOT_SQL(snapshot, "greatest(counter_status[%s], counter_status[%s])", above, below);
    char *counts =
        SNAPSHOT_SQL(snapshot, "%s AND %s = %d", has_both, status, PFLEET__STATUS__COUNTED);

    return (Readings){above, below, has_both, status, counts};
}

char *snapshot_counted_sql(ClusterSnapshot *snapshot, const EventCoverage *event,
                           const EventCoverage *divisor)
{
    return readings_sql(snapshot, event, divisor).counts;
}

static Rows select_sums(ClusterSnapshot *snapshot, Readings sql, const Grouping *grouping)
{
    return cluster_query(
        snapshot->cluster,
        "SELECT context, bucket, min(%s), %s, %s, %s, %s, %s "
        "FROM windows@ %s PREWHERE %s WHERE %s GROUP BY context, bucket LIMIT %d",
        sql.status, sum_sql(snapshot, field_sql(snapshot, sql.above, FIELD_VALUE, sql.counts)),
        sum_sql(snapshot, field_sql(snapshot, sql.above, FIELD_RAW, sql.counts)),
        sum_sql(snapshot, field_sql(snapshot, sql.above, FIELD_ENABLED, "1")),
        sum_sql(snapshot, field_sql(snapshot, sql.above, FIELD_RUNNING, sql.counts)),
        sum_sql(snapshot, field_sql(snapshot, sql.below, FIELD_VALUE, sql.counts)),
        snapshot_join_sql(snapshot, grouping), snapshot->in_windows, sql.has_both,
        SNAPSHOT_ANSWER_MAX + 1);
}

GArray *cluster_snapshot_counters(Snapshot *base, const EventCoverage *event,
                                  const EventCoverage *divisor, const Grouping *grouping,
                                  GError **error)
{
    ClusterSnapshot *snapshot = cluster_snapshot(base);
    g_autoptr(GArray) sums = g_array_new(false, false, sizeof(CounterSum));
    g_auto(Rows) rows = select_sums(snapshot, readings_sql(snapshot, event, divisor), grouping);

    while (rows_next(&rows)) {
        uint64_t context = cursor_u64(&rows.row);
        CounterSum sum = {snapshot_cells(snapshot, grouping, context, read_moment(&rows.row))};
        sum.status = (Pfleet__Status)(cursor_u64(&rows.row) % (PFLEET__STATUS__NOT_SUPPORTED + 1));
        sum.value = read_wide_sum(&rows.row);
        sum.raw = read_wide_sum(&rows.row);
        sum.enabled_ns = read_wide_sum(&rows.row);
        sum.running_ns = read_wide_sum(&rows.row);
        sum.divisor = read_wide_sum(&rows.row) * (divisor != NULL);
        g_array_append_val(sums, sum);
    }
    snapshot_check_count(sums->len, cluster_failure(snapshot->cluster));
    return snapshot_check(snapshot, error) ? g_steal_pointer(&sums) : NULL;
}
