// Reads a slice's samples of one event, a tree at a time, and adds up those that a grouping cannot
// tell apart. Rows and merged trees are both made from the result.
#pragma once

#include "aggregator/store/sqlite/tree_view.h"

typedef struct Scan Scan;

typedef struct {
    struct {
        uint32_t context; // stands for the cells of SCOPE_BATCH and SCOPE_TASK
        uint32_t node;
        Source source;
    } key;
    Amount amount;
} Tally;

// A row's identity. What the grouping does not ask for is zero. It has no padding.
typedef struct {
    uint32_t context;
    uint32_t dso;
    Symbol symbol;
    Source source;
} Group;

// Receives a table of Tally, whose nodes are the view's. It may get one view more than once.
typedef void (*TallySink)(void *context, const TreeView *view, const TupleTable *tallies);

Scan *scan_new(Slice *slice, const Grouping *grouping);
void scan_free(Scan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scan, scan_free)

// Runs once. A failure is left in the slice's connection.
SampleTotal scan_run(Scan *scan, const EventCoverage *event, TallySink sink, void *context);

Group scan_group(const Scan *scan, uint32_t context, const Function *owner, Source source);
Cells scan_cells(const Scan *scan, const Group *group);

static inline void amount_add(Amount *sum, const Amount *more)
{
    sum->weight += more->weight;
    sum->samples += more->samples;
    sum->rate += more->rate;
}
