// The ids that replayed batches get when their windows have none: roll-ups, and all of format 1.
//
// Every release must make the same ones, or an import that is run again doubles the data.
#pragma once

#include "model/batch_check.h"
#include "store/sqlite/format/window.h"

typedef struct {
    uint8_t bytes[BATCH_ID_SIZE];
} BatchId;

// From the place of a window's samples of one tree in the file that has this identity. So a file
// and its copies agree on it.
BatchId replay_id_by_place(uint64_t identity, const Window *window, int64_t tree);

// From what the batch holds, however it spells that. So all files that have it agree. `repeat`
// tells apart batches of one file that hold the same.
BatchId replay_id_by_content(const Pfleet__Batch *batch, uint64_t repeat);
