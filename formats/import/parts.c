#include "formats/import/parts.h"

#include "store/time_ranges.h"
#include <string.h>

#include "base/error.h"
#include "model/batch_check.h"

typedef struct {
    BatchSink sink;
    void *context;
    bool is_timed;
    uint64_t id[2];
} Parts;

void extent_add(Extent *extent, Extent more)
{
    extent->start_ns = extent->batches > 0 ? MIN(extent->start_ns, more.start_ns) : more.start_ns;
    extent->end_ns = MAX(extent->end_ns, more.end_ns);
    extent->batches += more.batches;
    extent->samples += more.samples;
}

Extent extent_of(const Pfleet__Batch *batch)
{
    Extent extent = {1, 0, batch->start_ns, batch_end_ns(batch)};

    for (size_t i = 0; i < batch->n_samples; i++) {
        for (size_t row = 0; row < batch->samples[i]->n_count; row++) {
            extent.samples += batch->samples[i]->count[row];
        }
    }
    return extent;
}

bool extent_shift(Extent *extent, int64_t shift_ns, GError **error)
{
    if (shift_ns < -extent->start_ns || shift_ns > BATCH_START_MAX_NS - extent->end_ns) {
        return fail(error, ERROR_INVALID,
                    "its times are not between 1970 and 2191\nhint: give its start with --time");
    }
    extent->start_ns += shift_ns;
    extent->end_ns += shift_ns;
    return true;
}

static bool deliver_part(void *context, Pfleet__Batch *part, GError **error)
{
    Parts *parts = context;

    memcpy(part->id.data, parts->id, BATCH_ID_SIZE);
    parts->id[0]++;
    if (parts->is_timed && part->duration_ns == 0) {
        part->duration_ns = PART_DURATION_NS;
    }
    return parts->sink(parts->context, part, error);
}

bool parts_deliver(Pfleet__Batch *batch, BatchSink sink, void *context, GError **error)
{
    Parts parts = {sink, context, batch->duration_ns > 0};

    if (!batch_check(batch, error)) {
        return error_hint(error, "pfleet-import(1) lists the limits");
    }
    memcpy(parts.id, batch->id.data, BATCH_ID_SIZE);
    return batch_split(batch, FRAME_SIZE_MAX / 2, deliver_part, &parts, error);
}
