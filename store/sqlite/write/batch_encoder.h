// Puts a batch's stacks into a tree, and its samples into blobs that refer to them.
#pragma once

#include "store/sqlite/format/readings.h"
#include "store/sqlite/write/batch_names.h"
#include "store/sqlite/write/tree_writer.h"

typedef struct Planting Planting;

// All three are borrowed for good.
Planting *planting_new(const Pfleet__Batch *batch, BatchNames *names, TreeWriter *tree);
void planting_free(Planting *planting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Planting, planting_free)

// The packed blob of a series that has samples. Fills in the reading's tree and totals.
GBytes *planting_pack(Planting *planting, const Pfleet__SampleSeries *series,
                      SeriesReading *reading);
