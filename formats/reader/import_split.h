// Checks an imported batch, and splits it if it is too large for an aggregator.
#pragma once

#include "model/batch_split.h"

// A batch that has neither a duration nor an interval makes rates unknown. So when a batch with a
// duration is split, one piece keeps that duration and the others get this one.
#define SPLIT_DURATION_NS 1

// The pieces' ids are derived from the batch's own, so a repeated import sends the same ids.
bool import_split_batch(Pfleet__Batch *batch, BatchSink sink, void *context, GError **error);
