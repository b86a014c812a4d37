// Reads a snapshot's samples of one event, a tree at a time, and adds up those that a grouping
// cannot tell apart. Rows and merged trees are both made from the result.
#pragma once

#include "store/sqlite/read/group_sums.h"
#include "store/sqlite/read/tree_view.h"

// Receives group sums whose slots are nodes of tree_view_stacks(). It may get one view more than
// once.
typedef void (*StackSink)(void *context, const TreeView *view, const GroupSums *stacks);

// Where the samples go. Any of these may be NULL.
typedef struct {
    GroupSums *self;     // by the grouper's slots
    GroupSums *children; // the same, but only from summaries
    StackSink sink;      // all that is not from summaries
    void *context;
} ScanTargets;

// A failure is left in the snapshot's connection.
SampleTotal scan_run(Grouper *grouper, const EventCoverage *event, ScanTargets targets);
