// When a window's host reported. A window that stands for several batches lists those times.
#pragma once

#include "store/sqlite/format/window.h"
#include "store/time_ranges.h"

// The list `reported` of a window that starts at `start_ns`: for each of the merged ranges, as
// varints, the gap before it and its length.
GString *reported_pack(const GArray *ranges, int64_t start_ns);

// Adds the window's ranges to an array of TimeRange.
void window_add_reported(Sql *sql, const Window *window, GArray *ranges);
