// When hosts reported. A window that stands for several batches has a row in the table `reported`,
// which lists those times.
#pragma once

#include "store/time_ranges.h"

// A subquery with a row for each window that meets both conditions, of which the first may use
// only level, period and host. Besides the window's id, host, level and times, it has the arrays
// range_starts and range_ends, and is_listed, which tells whether they come from `reported`. A
// window without a duration has one empty range.
char *reported_ranges_sql(const char *in_periods, const char *is_wanted);
