// The times at which hosts reported, as arrays of TimeRange.
#pragma once

#include "base/units.h"
#include "model/message.h"

// An agent rounds the starts of its batches, so a gap of up to this long is not a real one.
#define TIME_GAP_IGNORED_NS (50 * NS_PER_MS)

typedef struct {
    int64_t start_ns;
    int64_t end_ns; // excluded
} TimeRange;

GArray *time_ranges_new(void);

// Ranges may come in any order, and may overlap. An empty one is left out.
void time_ranges_add(GArray *ranges, TimeRange range);

// Sorts the ranges, and joins those that overlap or touch.
void time_ranges_merge(GArray *ranges);

// The ranges that a checked batch lists, merged. Only an imported roll-up, which stands for several
// batches, lists any.
GArray *batch_listed_ranges(const Pfleet__Batch *batch);

// The end of the last time that a checked batch covers.
int64_t batch_end_ns(const Pfleet__Batch *batch);
