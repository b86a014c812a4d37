// One batch as rows of the tables `terms`, `samples`, `windows` and `facts`.
#pragma once

#include "store/clickhouse/format/insert_buffer.h"
#include "store/clickhouse/format/metadata.h"

// What the column `batch` holds. `original_ns` is the batch's start before any correction.
uint64_t receipt_id(uint64_t host, int64_t original_ns, ProtobufCBinaryData id);

// The dictionary entries and samples go to the buffer. The row of `windows`, under a new random id,
// and the rows of `facts` are appended to the last two arguments. Returns the receipt_id().
uint64_t batch_rows_put(InsertBuffer *buffer, const Pfleet__Batch *batch, uint32_t partition,
                        GString *window, GString *facts);

// How many frames that would write.
uint64_t batch_frame_count(const Pfleet__Batch *batch);

// The column `thread` holds a pid and a tid, or 0 if they are unknown. This bit is flipped in it,
// because the idle thread has 0 for both.
#define THREAD_KNOWN (UINT64_C(1) << 63)
