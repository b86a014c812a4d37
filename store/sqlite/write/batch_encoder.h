// Puts a batch's stacks into a tree, and its samples into blobs that refer to them.
#pragma once

#include "store/sqlite/format/readings.h"
#include "store/sqlite/write/batch_names.h"
#include "store/sqlite/write/tree_writer.h"

typedef struct BatchEncoder BatchEncoder;

// Adds the stacks to the tree at once. All three arguments must outlast the encoder.
BatchEncoder *batch_encoder_new(const Pfleet__Batch *batch, BatchNames *names, TreeWriter *tree);
void batch_encoder_free(BatchEncoder *encoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BatchEncoder, batch_encoder_free)

// The packed blob of a series that has samples. Fills in the reading's tree and totals.
GBytes *batch_encoder_pack(BatchEncoder *encoder, const Pfleet__SampleSeries *series,
                           SeriesReading *reading);
