#include "store/clickhouse/format/reported.h"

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
