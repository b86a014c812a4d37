// Follows the records of a host, and adds each sample to a window with its task and its stack.
// Not thread-safe.
#pragma once

#include "collect/batch/sample_window.h"
#include "collect/options.h"
#include "collect/perf/record.h"

typedef struct Tracker Tracker;

// The options must outlive the tracker.
Tracker *tracker_new(const CollectorOptions *options);
void tracker_free(Tracker *tracker);

// Learns of the target's processes that already exist. Call it once the rings are open.
void tracker_scan_processes(Tracker *tracker);

// Learns of the threads that are already waiting. Call it once events are enabled.
void tracker_scan_waits(Tracker *tracker, SampleWindow *window);

// `series` matters only for a sample or a switch.
void tracker_handle(Tracker *tracker, SampleWindow *window, uint32_t series, const Record *record);

// Call it after each drain, to let go of what is no longer needed.
void tracker_tidy(Tracker *tracker, const SampleWindow *window, bool window_is_ending);

// Call these when a window has its events, and when the next begins. See waits.h.
void tracker_end_window(Tracker *tracker, SampleWindow *window, int64_t now_ns);
void tracker_carry(Tracker *tracker, const SampleWindow *ended, SampleWindow *next);
