// Holds batches in a temporary file until every input has been read, so that a refusal changes
// nothing. It also applies what is known only at an input's end: its time, and its weights' scale.
#pragma once

#include <stdatomic.h>

#include "formats/import/parts.h"

typedef struct Stage Stage;

Stage *stage_new(GError **error);
void stage_free(Stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)

// Keeps the batch, as parts_deliver() cuts it. `scale` is the power of ten that its weights were
// multiplied by, or 0 if they must stay as they are. On delivery all that have a scale are brought
// to the greatest.
bool stage_add(Stage *stage, Pfleet__Batch *batch, uint64_t scale, GError **error);

// Of the batches since the last stage_settle(), which moves them all by one amount of time.
Extent stage_unsettled(const Stage *stage);
bool stage_settle(Stage *stage, int64_t shift_ns, GError **error);

// Hands on the settled batches, in order. Keeps *percent up to date.
bool stage_deliver(Stage *stage, BatchSink sink, void *context, atomic_uint *percent,
                   GError **error);
