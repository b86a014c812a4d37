// One batch as rows of the tables `terms`, `samples` and `windows`.
#pragma once

#include "store/clickhouse/format/insert_buffer.h"
#include "store/clickhouse/format/metadata.h"

// What the column `batch` holds. `original_ns` is the batch's start before any correction.
uint64_t receipt_id(uint64_t host, int64_t original_ns, ProtobufCBinaryData id);

// The dictionary entries and samples go to the buffer, and the window's row, under a new random id,
// to `window`. Returns the batch's host and times.
Latest batch_rows_put(InsertBuffer *buffer, const Pfleet__Batch *batch, uint32_t partition,
                      GString *window);

// How many frames that would write.
uint64_t batch_frame_count(const Pfleet__Batch *batch);

// The column `thread` is a pid and a tid. 0 is for unknown, so the idle thread must not be.
#define THREAD_KNOWN (UINT64_C(1) << 63)
