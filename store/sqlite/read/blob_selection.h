// Which blobs a sum reads: group rollups where they will do, else the windows' own.
#pragma once

#include "store/sqlite/read/snapshot.h"

typedef struct {
    const Window *window; // for its cells; any member of a group rollup
    int64_t tree;         // 0 for a summary
    int64_t blob;
} Piece;

// An array of Piece, with those of one tree together.
GArray *pieces_choose(FileSnapshot *snapshot, const EventCoverage *event, const Grouping *grouping);

// How well group rollups stand in for the snapshot's windows of whole days, which have no samples
// of their own.
DayFit pieces_fit_of_days(FileSnapshot *snapshot, const Grouping *grouping);
