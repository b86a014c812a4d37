#include "store/window_times.h"

#include <glib.h>

// An agent rounds the starts of its batches, so the first batch after a restart may overlap the
// last one before it a little. Windows of no known instance, such as imported ones, are passed
// over, since they could hide two agents from each other.
static void follow_instance(WindowTimes *sum, const WindowTimes *window)
{
    int64_t overlap_ns = MIN(window->last_end_ns, sum->instance_end_ns) - window->start_ns;

    if (window->instance == 0) {
        return;
    }
    if (window->instance != sum->instance && overlap_ns > window->interval_ns / 4) {
        sum->is_name_shared = true;
    }
    if (window->last_end_ns > sum->instance_end_ns) {
        sum->instance = window->instance;
        sum->instance_end_ns = window->last_end_ns;
    }
}

bool window_times_add(WindowTimes *sum, const WindowTimes *window)
{
    bool is_latest = window->last_start_ns >= sum->last_start_ns;

    follow_instance(sum, window);
    sum->is_name_shared |= window->is_name_shared;
    sum->batches += window->batches;
    sum->dropped_batches += window->dropped_batches;
    sum->last_end_ns = MAX(sum->last_end_ns, window->last_end_ns);
    if (window->clock_offset_ns != 0 && window->corrected_ns >= sum->corrected_ns) {
        sum->clock_offset_ns = window->clock_offset_ns;
        sum->corrected_ns = window->corrected_ns;
    }
    if (is_latest) {
        sum->last_start_ns = window->last_start_ns;
        sum->interval_ns = window->interval_ns;
    }
    return is_latest;
}
