// One batch as rows of the tables `terms`, `samples` and `windows`.
#pragma once

#include "store/clickhouse/format/insert_buffer.h"
#include "store/clickhouse/format/metadata.h"

typedef struct BatchRows BatchRows;

BatchRows *batch_rows_new(InsertBuffer *insert_buffer, const Pfleet__Batch *batch,
                          uint32_t partition, uint64_t window_id);
void batch_rows_free(BatchRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BatchRows, batch_rows_free)

Latest batch_rows_latest(const BatchRows *rows);

// The dictionary entries and samples go to the insert buffer, and the window's row to `window`.
void batch_rows_put(BatchRows *rows, uint64_t identity, GString *window);

// How many frames that would write.
uint64_t batch_frame_count(const Pfleet__Batch *batch);

// The column `thread` is a pid and a tid. 0 is for unknown, so the idle thread must not be.
#define THREAD_KNOWN (UINT64_C(1) << 63)
