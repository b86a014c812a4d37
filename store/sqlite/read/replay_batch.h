// Turns a window back into a batch, or into one for each tree that its samples are in.
#pragma once

#include "model/batch_builder.h"
#include "store/replay.h"
#include "store/sqlite/format/window.h"
#include "store/sqlite/read/id_resolver.h"
#include "store/sqlite/read/site_tree.h"

// A window's samples in one tree. The first part of a window has all else that it holds.
typedef struct {
    const Window *window;
    int64_t tree;
    bool is_first;
} WindowPart;

// The caller sets the first two members. The rest start as zeros.
typedef struct {
    Sql *sql;
    IdResolver *resolver;
    Tree tree; // these two are kept from part to part
    SiteTree *site_tree;
    BatchBuilder *builder; // these two are of the current part
    GArray *stacks;        // by node of the site tree
} ReplayReader;

void replay_reader_clear(ReplayReader *reader);

// The batch lacks its id, interval, capture and dropped batches. Failures are the connection's.
BatchBuilder *replay_reader_batch(ReplayReader *reader, const WindowPart *part,
                                  const ReplayOptions *options);
