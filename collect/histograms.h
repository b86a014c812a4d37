// The histograms that a collector's options ask for. Their values leave as samples, in the form
// that model/histogram.h gives. Not thread-safe.
#pragma once

#include "collect/batch/sample_window.h"
#include "collect/options.h"
#include "collect/perf/rings.h"

typedef struct Histograms Histograms;

// An array of the Event that they need. Fails if this machine lacks one, or one of their fields.
GArray *histograms_events(const CollectorOptions *options, GError **error);

// Opens their events, disabled, and adds each OpenEvent to `writers`. The set is the target's, and
// must outlive the result.
Histograms *histograms_open(const CollectorOptions *options, EventSet *set, GPtrArray *writers,
                            GError **error);
void histograms_close(Histograms *histograms);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Histograms, histograms_close)

// Enables the events that are not in the target's set.
void histograms_enable(Histograms *histograms);

// The index in the options of the histogram that an event feeds. Their events are counted from 0.
size_t histograms_owner(const Histograms *histograms, size_t event);

// Takes an event's record. True if it completes a value, which `sample` holds until the next call.
bool histograms_handle(Histograms *histograms, size_t event, const Record *record, Record *sample);

// Records may be missing from now until then.
void histograms_distrust(Histograms *histograms, int64_t until_ns);

// Gives the window an event for each histogram, with what it lost since the last call.
void histograms_close_window(Histograms *histograms, SampleWindow *window);
