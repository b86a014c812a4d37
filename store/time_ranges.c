#include "store/time_ranges.h"

GArray *time_ranges_new(void)
{
    return g_array_new(false, false, sizeof(TimeRange));
}

// Extends a range by another, if that one starts within it or right after it.
static bool extend(TimeRange *range, TimeRange next)
{
    if (next.start_ns < range->start_ns || next.start_ns - range->end_ns > TIME_GAP_IGNORED_NS) {
        return false;
    }
    range->end_ns = MAX(range->end_ns, next.end_ns);
    return true;
}

// Most ranges come in order, so joining them at once keeps the array short.
void time_ranges_add(GArray *ranges, TimeRange range)
{
    if (range.start_ns < range.end_ns &&
        (ranges->len == 0 || !extend(&g_array_index(ranges, TimeRange, ranges->len - 1), range))) {
        g_array_append_val(ranges, range);
    }
}

static int compare_starts(const void *a, const void *b)
{
    const TimeRange *first = a;
    const TimeRange *second = b;

    return (first->start_ns > second->start_ns) - (first->start_ns < second->start_ns);
}

void time_ranges_merge(GArray *ranges)
{
    guint count = 0;

    g_array_sort(ranges, compare_starts);
    for (guint i = 0; i < ranges->len; i++) {
        TimeRange range = g_array_index(ranges, TimeRange, i);
        if (count == 0 || !extend(&g_array_index(ranges, TimeRange, count - 1), range)) {
            g_array_index(ranges, TimeRange, count++) = range;
        }
    }
    g_array_set_size(ranges, count);
}

GArray *batch_listed_ranges(const Pfleet__Batch *batch)
{
    GArray *ranges = time_ranges_new();

    for (size_t i = 0; i < batch->n_reported_ns; i += 2) {
        time_ranges_add(ranges, (TimeRange){batch->start_ns + (int64_t)batch->reported_ns[i],
                                            batch->start_ns + (int64_t)batch->reported_ns[i + 1]});
    }
    return ranges;
}

int64_t batch_end_ns(const Pfleet__Batch *batch)
{
    size_t count = batch->n_reported_ns;

    return batch->start_ns +
           (int64_t)(count > 0 ? batch->reported_ns[count - 1] : batch->duration_ns);
}
