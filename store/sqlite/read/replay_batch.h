// Turns a window back into a batch, or into one for each tree that its samples are in.
#pragma once

#include "model/batch_builder.h"
#include "store/replay.h"
#include "store/sqlite/format/window.h"
#include "store/sqlite/read/id_resolver.h"

// A window's samples in one tree. The first part of a window has all else that it holds.
typedef struct {
    const Window *window;
    int64_t tree;
    bool is_first;
} WindowPart;

// It keeps the last tree that it has read.
typedef struct ReplayReader ReplayReader;

ReplayReader *replay_reader_new(Sql *sql, IdResolver *resolver);
void replay_reader_free(ReplayReader *reader);

// The batch lacks its id, interval, capture and dropped batches. Failures are the connection's.
BatchBuilder *replay_reader_batch(ReplayReader *reader, const WindowPart *part,
                                  const ReplayOptions *options);
