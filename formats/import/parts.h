// Makes an imported batch fit for any store, and keeps count of what went by.
#pragma once

#include "model/batch_split.h"

// A batch that has neither a duration nor an interval makes no rate. So when a window is cut up,
// one part has its duration and the others have this.
#define PART_DURATION_NS 1

typedef struct {
    uint64_t batches;
    Sum samples;
    int64_t start_ns;
    int64_t end_ns;
} Extent;

void extent_add(Extent *extent, Extent more);
Extent extent_of(const Pfleet__Batch *batch);

// Fails if a store could not hold these times.
bool extent_shift(Extent *extent, int64_t shift_ns, GError **error);

// Checks the batch and hands it on, in parts that an aggregator takes. Their ids follow from its
// own.
bool parts_deliver(Pfleet__Batch *batch, BatchSink sink, void *context, GError **error);
