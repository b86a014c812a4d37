#include "formats/reader/import_split.h"

#include <string.h>

#include "base/error.h"
#include "model/batch_check.h"

typedef struct {
    BatchSink sink;
    void *context;
    bool is_timed;
    uint64_t id[2];
} SplitSink;

static bool deliver_part(void *context, Pfleet__Batch *part, GError **error)
{
    SplitSink *split = context;

    memcpy(part->id.data, split->id, BATCH_ID_SIZE);
    split->id[0]++;
    if (split->is_timed && part->duration_ns == 0) {
        part->duration_ns = SPLIT_DURATION_NS;
    }
    return split->sink(split->context, part, error);
}

bool import_split_batch(Pfleet__Batch *batch, BatchSink sink, void *context, GError **error)
{
    SplitSink split = {sink, context, batch->duration_ns > 0};

    if (!batch_check(batch, error)) {
        return error_hint(error, "pfleet-import(1) lists the limits");
    }
    memcpy(split.id, batch->id.data, BATCH_ID_SIZE);
    return batch_split(batch, FRAME_SIZE_MAX / 2, deliver_part, &split, error);
}
