// Chooses the blobs that a sum reads. One blob of a group roll-up replaces those of all its hosts,
// so it is taken wherever the query treats those hosts alike.
#pragma once

#include "store/sqlite/read/grouper.h"

typedef struct {
    const Window *window; // for its context; any member of a group roll-up
    int64_t tree;         // 0 for a summary
    int64_t blob;
} SelectedBlob;

// An array of SelectedBlob, with those of one tree together.
GArray *blob_selection_choose(Grouper *grouper, const EventCoverage *event);

// How well group roll-ups stand in for the snapshot's windows of whole days, which have no samples
// of their own.
DayFit blob_selection_fit_of_days(FileSnapshot *snapshot, const Grouping *grouping);
