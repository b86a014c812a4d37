// Holds batches in a temporary file until every input has been read, so that a refused file changes
// nothing. It also applies what is known only at an input's end: its time, and its weights' scale.
#pragma once

#include <stdatomic.h>

#include "formats/reader/extent.h"
#include "formats/reader/import_split.h"

typedef struct ImportBuffer ImportBuffer;

ImportBuffer *import_buffer_new(GError **error);
void import_buffer_free(ImportBuffer *buffer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImportBuffer, import_buffer_free)

// Checks the batch and keeps it, split if need be. `scale` is the power of ten that its weights
// were multiplied by, or 0 if they must stay as they are. On delivery, all batches that have a
// scale are brought to the greatest one.
bool import_buffer_add(ImportBuffer *buffer, Pfleet__Batch *batch, uint64_t scale, GError **error);

// The extent of the current file's batches.
ImportExtent import_buffer_file_extent(const ImportBuffer *buffer);

// Ends the current file, and moves all of its batches in time by `shift_ns`.
bool import_buffer_end_file(ImportBuffer *buffer, int64_t shift_ns, GError **error);

// Sends the batches of all ended files to the sink, in order. Keeps *percent up to date.
bool import_buffer_deliver(ImportBuffer *buffer, BatchSink sink, void *context,
                           atomic_uint *percent, GError **error);
