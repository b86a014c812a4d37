// Follows the records of a host, and adds each sample to a window with its task and its stack.
// Not thread-safe.
#pragma once

#include "agent/collector/window.h"
#include "agent/perf/record.h"
#include "agent/perf/target.h"

typedef struct Tracker Tracker;

Tracker *tracker_new(void);
void tracker_free(Tracker *tracker);

// Learns of the target's processes that already exist. Call it once events are enabled.
void tracker_scan(Tracker *tracker, const Target *target);

// `series` matters only for a sample.
void tracker_handle(Tracker *tracker, Window *window, uint32_t series, const Record *record);

// Call it after each drain, to let go of what is no longer needed.
void tracker_tidy(Tracker *tracker, const Window *window, bool window_is_ending);
