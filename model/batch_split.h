// Cutting a batch that is too large to send into several that add up to it.
#pragma once

#include "model/message.h"

// Receives a batch, which is valid only during the call.
typedef bool (*BatchSink)(void *context, Pfleet__Batch *batch, GError **error);

// Hands on a checked batch: itself if it packs into `size_max` bytes, else parts that each do, as
// far as single rows allow. Only the first part has the duration, counters, notices and losses.
bool batch_split(Pfleet__Batch *batch, size_t size_max, BatchSink sink, void *context,
                 GError **error);
