// Collects on this machine into a store. That is a file for `record`, and a temporary store for a
// verb that runs a command and then shows what it did.
#pragma once

#include "cli/views/view.h"
#include "collect/collector.h"

typedef struct {
    uint64_t samples;
    uint64_t lost;
    uint64_t values; // these two of histograms
    uint64_t lost_values;
} RecordingTotals;

// Adds a batch to the store and to the totals, and commits it, so that a recording that is killed
// keeps all but its last moment.
bool recording_add(Store *store, Pfleet__Batch *batch, RecordingTotals *totals, GError **error);

// A hint, starting with a line break, if samples were lost or there were none. Otherwise "".
const char *recording_hint(Sum samples, Sum lost);

// Runs the command, and gives what was collected until it ended, with its exit status in *status;
// or without one, the view's source. Finishes the view's selection.
Source *recording_or_source(View *view, CollectorOptions *options, char *const *command,
                            int *status, GError **error);
