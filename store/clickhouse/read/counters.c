// Adds up the counters of a slice's windows.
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
static Halves field_sql(ClusterSlice *slice, const char *place, int field, const char *condition)
{
    char *halves[2];

    for (int half = 0; half < 2; half++) {
        halves[half] =
            SLICE_SQL(slice, "counter_halves[%s * %d - %d] * (%s)", place, HALVES_PER_COUNTER,
                      HALVES_PER_COUNTER - 1 - 2 * field - half, condition);
    }
    return (Halves){halves[0], halves[1]};
}

static char *sum_sql(ClusterSlice *slice, Halves halves)
{
    return slice_keep(slice, wide_sum_sql(halves.low, halves.high));
}

// SQL about a window's readings of an event and its divisor.
typedef struct {
    char *above; // these two are their places in the arrays
    char *below;
    char *has_both;
    char *status; // the worse one's
    char *counts;
} Readings;

static Readings readings_sql(ClusterSlice *slice, const EventCoverage *event,
                             const EventCoverage *divisor)
{
    char *above = SLICE_SQL(slice, "indexOf(counter_event, %" PRIu64 ")", event->id);
    char *below = SLICE_SQL(slice, "indexOf(counter_event, %" PRIu64 ")", (divisor ?: event)->id);
    char *has_both = SLICE_SQL(slice, "%s > 0 AND %s > 0", above, below);
    char *status =
        SLICE_SQL(slice, "greatest(counter_status[%s], counter_status[%s])", above, below);
    char *counts = SLICE_SQL(slice, "%s AND %s = %d", has_both, status, PFLEET__STATUS__COUNTED);

    return (Readings){above, below, has_both, status, counts};
}

char *slice_counted_sql(ClusterSlice *slice, const EventCoverage *event,
                        const EventCoverage *divisor)
{
    return readings_sql(slice, event, divisor).counts;
}

static Rows select_sums(ClusterSlice *slice, Readings sql, const Grouping *grouping)
{
    return cluster_query(
        slice->cluster,
        "SELECT context, bucket, min(%s), %s, %s, %s, %s, %s "
        "FROM windows@ %s PREWHERE %s WHERE %s GROUP BY context, bucket LIMIT %d",
        sql.status, sum_sql(slice, field_sql(slice, sql.above, FIELD_VALUE, sql.counts)),
        sum_sql(slice, field_sql(slice, sql.above, FIELD_RAW, sql.counts)),
        sum_sql(slice, field_sql(slice, sql.above, FIELD_ENABLED, "1")),
        sum_sql(slice, field_sql(slice, sql.above, FIELD_RUNNING, sql.counts)),
        sum_sql(slice, field_sql(slice, sql.below, FIELD_VALUE, sql.counts)),
        slice_join_sql(slice, grouping), slice->in_windows, sql.has_both, SLICE_ANSWER_MAX + 1);
}

GArray *cluster_slice_counters(Slice *base, const EventCoverage *event,
                               const EventCoverage *divisor, const Grouping *grouping,
                               GError **error)
{
    ClusterSlice *slice = cluster_slice(base);
    g_autoptr(GArray) sums = g_array_new(false, false, sizeof(CounterSum));
    g_auto(Rows) rows = select_sums(slice, readings_sql(slice, event, divisor), grouping);

    while (rows_next(&rows)) {
        uint64_t context = cursor_u64(&rows.row);
        CounterSum sum = {slice_cells(slice, grouping, context, read_moment(&rows.row))};
        sum.status = (Pfleet__Status)(cursor_u64(&rows.row) % (PFLEET__STATUS__NOT_SUPPORTED + 1));
        sum.value = read_wide_sum(&rows.row);
        sum.raw = read_wide_sum(&rows.row);
        sum.enabled_ns = read_wide_sum(&rows.row);
        sum.running_ns = read_wide_sum(&rows.row);
        sum.divisor = read_wide_sum(&rows.row) * (divisor != NULL);
        g_array_append_val(sums, sum);
    }
    slice_check_count(sums->len, cluster_failure(slice->cluster));
    return slice_check(slice, error) ? g_steal_pointer(&sums) : NULL;
}
