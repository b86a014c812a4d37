#include "store/clickhouse/format/reported.h"

#include "store/clickhouse/read/snapshot.h"

// A window without a list is a batch, or a roll-up of an older release. For that one, the result is
// exact if its host never paused.
char *reported_ranges_sql(const char *in_periods, const char *is_wanted)
{
    return g_strdup_printf(
        "(SELECT window_id, start_ns, if(empty(starts), [unlisted_start_ns], starts) AS "
        "range_starts, if(empty(ends), [last_end_ns], ends) AS range_ends FROM ("
        "SELECT window_id, start_ns, last_end_ns, if(start_ns + duration_ns < last_end_ns, "
        "toUInt64(last_end_ns - duration_ns), start_ns) AS unlisted_start_ns "
        "FROM windows@ WHERE %s AND %s AND duration_ns > 0) AS timed "
        "ANY LEFT JOIN (SELECT window_id, starts, ends FROM reported@ WHERE %s) AS listed "
        "USING window_id) AS ranges",
        in_periods, is_wanted, in_periods);
}

// With the starts and the ends each sorted, there is a gap wherever a start comes after the end
// that is one place before it.
char *reported_merge_sql(void)
{
    return g_strdup_printf(
        "arrayFilter((moment, before) -> before = 0 OR moment > before + %" PRId64 ", "
        "arraySort(groupArrayArray(range_starts)) AS all_starts, "
        "arrayPushFront(arrayPopBack(arraySort(groupArrayArray(range_ends)) AS all_ends), "
        "toUInt64(0))), "
        "arrayFilter((moment, next) -> next = 0 OR next > moment + %" PRId64 ", all_ends, "
        "arrayPushBack(arrayPopFront(all_starts), toUInt64(0)))",
        TIME_GAP_IGNORED_NS, TIME_GAP_IGNORED_NS);
}

void reported_put_ranges(GString *rows, const GArray *ranges)
{
    put_varint(rows, ranges->len);
    for (guint i = 0; i < ranges->len; i++) {
        PUT_NUMBERS(rows, g_array_index(ranges, TimeRange, i).start_ns);
    }
    put_varint(rows, ranges->len);
    for (guint i = 0; i < ranges->len; i++) {
        PUT_NUMBERS(rows, g_array_index(ranges, TimeRange, i).end_ns);
    }
}

static char *bucket_sql(ClusterSnapshot *snapshot)
{
    int64_t bucket_ns = snapshot->plan.bucket_ns ?: END_OF_TIME_NS;

    return SNAPSHOT_SQL(snapshot, "toUInt64(intDiv(start_ns, %" PRId64 ") * %" PRId64 ") AS bucket",
                        bucket_ns, bucket_ns);
}

static void add_hosts(ClusterSnapshot *snapshot, RateSubject subject, const char *is_wanted,
                      ReportedTime *time)
{
    char *has_samples = SNAPSHOT_SQL(
        snapshot, "series_samples[indexOf(series_event, %" PRIu64 ")] > 0", subject.event->id);
    g_auto(Rows) rows = cluster_query(
        snapshot->cluster,
        "SELECT host, %s, sum(duration_ns), max(last_end_ns), countIf(is_timed = 0 AND %s) "
        "FROM windows@ WHERE %s AND %s GROUP BY host, bucket ORDER BY bucket",
        bucket_sql(snapshot), subject.is_counter ? "1" : has_samples, snapshot->in_windows,
        is_wanted);

    while (rows_next(&rows)) {
        const char *host =
            cluster_dictionary_parts(snapshot->dictionary, ENTRY_NAME, cursor_u64(&rows.row))[0];
        int64_t start_ns = read_moment(&rows.row);
        HostTime own = {.duration_ns = read_moment(&rows.row)};
        own.last_end_ns = read_moment(&rows.row);
        own.has_untimed_data = cursor_u64(&rows.row) > 0;
        reported_time_add_host(time, start_ns, host, own);
    }
}

// Agents start their batches at the same moments, so few rows come back.
static void add_ranges(ClusterSnapshot *snapshot, const char *is_wanted, ReportedTime *time)
{
    g_autofree char *ranges = reported_ranges_sql(snapshot->in_windows, is_wanted);
    g_auto(Rows) rows =
        cluster_query(snapshot->cluster,
                      "SELECT %s, range_start, max(range_end) FROM %s "
                      "ARRAY JOIN range_starts AS range_start, range_ends AS range_end "
                      "GROUP BY bucket, range_start ORDER BY bucket, range_start",
                      bucket_sql(snapshot), ranges);

    while (rows_next(&rows)) {
        int64_t start_ns = read_moment(&rows.row);
        TimeRange range = {.start_ns = read_moment(&rows.row)};
        range.end_ns = read_moment(&rows.row);
        reported_time_add_range(time, start_ns, range);
    }
}

bool cluster_snapshot_add_times(Snapshot *base, RateSubject subject, ReportedTime *time,
                                GError **error)
{
    ClusterSnapshot *snapshot = cluster_snapshot(base);
    char *is_wanted = SNAPSHOT_SQL(
        snapshot, "window_id GLOBAL IN (SELECT window_id FROM %s) AND %s", snapshot->table,
        subject.is_counter ? snapshot_counted_sql(snapshot, subject.event, subject.divisor) : "1");

    add_hosts(snapshot, subject, is_wanted, time);
    add_ranges(snapshot, is_wanted, time);
    return snapshot_check(snapshot, error);
}
