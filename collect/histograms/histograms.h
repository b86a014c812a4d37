// The histograms that a collector was asked for. Each value is handed on as a sample, in the form
// that model/histogram.h describes. Not thread-safe.
#pragma once

#include "collect/batch/sample_window.h"
#include "collect/perf/event_set.h"
#include "collect/perf/record.h"

enum {
    HISTOGRAMS_MAX = 16
};

typedef struct Histograms Histograms;

// Returns an array of each Event that `specs`, an array of HistogramSpec, needs. Fails if this
// machine lacks one of the events or fields.
GArray *histograms_list_events(const GPtrArray *specs, GError **error);

// Opens their events, disabled, and adds each OpenEvent to `writers`. The set is the target's, and
// must outlive the result.
Histograms *histograms_open(const GPtrArray *specs, EventSet *set, GPtrArray *writers,
                            GError **error);
void histograms_close(Histograms *histograms);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Histograms, histograms_close)

// Enables the events that are not in the target's set.
void histograms_enable(Histograms *histograms);

// The index in `specs` of the histogram that an event feeds. Events are numbered from 0, in the
// order in which they were added to `writers`.
size_t histograms_owner(const Histograms *histograms, size_t event);

// Takes an event's record. True if it completes a value, which `sample` holds until the next call.
bool histograms_handle(Histograms *histograms, size_t event, const Record *record, Record *sample);

// Notes that records up to a monotonic time may be missing.
void histograms_note_gap(Histograms *histograms, int64_t until_ns);

// Gives the window an event for each histogram, with what it lost since the last call.
void histograms_end_window(Histograms *histograms, SampleWindow *window);
