// Puts a batch's stacks into a tree, and its samples into blobs that refer to them.
#pragma once

#include "store/sqlite/format/readings.h"
#include "store/sqlite/write/dictionary.h"
#include "store/sqlite/write/tree_writer.h"

// Stores both, and fills in the tree, the blob and the totals of each series' reading. Returns the
// size of the blobs.
size_t batch_encode_samples(BatchNames *names, TreeWriter *tree, SeriesReading *readings);
