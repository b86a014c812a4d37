// Puts a batch's stacks into a tree, and its samples into blobs that refer to them.
#pragma once

#include "store/sqlite/format/readings.h"
#include "store/sqlite/write/batch_names.h"
#include "store/sqlite/write/tree_writer.h"

typedef struct BatchEncoder BatchEncoder;

// All three are borrowed for good.
BatchEncoder *encoder_new(const Pfleet__Batch *batch, BatchNames *names, TreeWriter *tree);
void encoder_free(BatchEncoder *encoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BatchEncoder, encoder_free)

// The packed blob of a series that has samples. Fills in the reading's tree and totals.
GBytes *encoder_pack(BatchEncoder *encoder, const Pfleet__SampleSeries *series,
                     SeriesReading *reading);
