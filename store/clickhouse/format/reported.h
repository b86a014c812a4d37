// When hosts reported. A window that stands for several batches has a row in the table `reported`,
// which lists those times.
#pragma once

#include "store/time_ranges.h"

// A subquery with a row for each window that covers any time and meets both conditions. The first
// may use only level, period and host. The columns are window_id, start_ns, and the arrays
// range_starts and range_ends.
char *reported_ranges_sql(const char *in_periods, const char *is_wanted);

// Two columns that merge those arrays over a group of rows, as time_ranges_merge() does.
char *reported_merge_sql(void);

// The last two columns of a row of `reported`.
void reported_put_ranges(GString *rows, const GArray *ranges);
