// The size and the range of time of some imported batches.
#pragma once

#include "model/message.h"

typedef struct {
    uint64_t batches;
    Sum samples;
    int64_t start_ns;
    int64_t end_ns;
} ImportExtent;

ImportExtent extent_of(const Pfleet__Batch *batch);
void extent_add(ImportExtent *extent, ImportExtent more);

// Moves the range. Fails if a store could not hold the new times.
bool extent_shift(ImportExtent *extent, int64_t shift_ns, GError **error);
