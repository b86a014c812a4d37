#include "store/clickhouse/format/reported.h"

#include "store/clickhouse/client/cluster.h"

// A window without a list is a batch, or a roll-up that the first release made. For such a roll-up
// the one range is exact if its host never paused.
char *reported_ranges_sql(const char *in_periods, const char *is_wanted)
{
    return g_strdup_printf(
        "(SELECT window_id, host, level, start_ns, last_end_ns, duration_ns, interval_ns, "
        "notEmpty(starts) AS is_listed, "
        "if(is_listed, starts, [unlisted_start_ns]) AS range_starts, "
        "if(is_listed, ends, [last_end_ns]) AS range_ends FROM ("
        "SELECT window_id, host, level, start_ns, last_end_ns, duration_ns, interval_ns, "
        "if(start_ns + duration_ns < last_end_ns, toUInt64(last_end_ns - duration_ns), start_ns) "
        "AS unlisted_start_ns FROM windows@ WHERE %s AND %s) AS timed "
        "ANY LEFT JOIN (SELECT window_id, starts, ends FROM reported@ WHERE %s) AS listed "
        "USING window_id) AS ranges",
        in_periods, is_wanted, in_periods);
}

// Merging needs no loop: once the starts and the ends are each sorted, there is a gap wherever a
// start comes after the end that is one place before it.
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
