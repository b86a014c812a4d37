#include "formats/import/import_buffer.h"

#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "model/batch_check.h"

typedef struct {
    size_t size;
    uint64_t scale;
    int64_t shift_ns;
} Entry;

struct Stage {
    FILE *file; // compressed batches, end to end
    GArray *entries;
    size_t settled_count;
    Extent unsettled;
    uint64_t greatest_scale;
};

// A batch on its way in.
typedef struct {
    Stage *stage;
    uint64_t scale;
} Arrival;

Stage *stage_new(GError **error)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("pfleet-XXXXXX", &path, error);

    if (fd < 0) {
        error_hint(error, "set TMPDIR to a directory that can be written");
        return NULL;
    }
    unlink(path);
    return g_memdup2(&(Stage){fdopen(fd, "w+"), g_array_new(false, false, sizeof(Entry))},
                     sizeof(Stage));
}

void stage_free(Stage *stage)
{
    fclose(stage->file);
    g_array_unref(stage->entries);
    g_free(stage);
}

static bool fail_file(GError **error)
{
    error_set_errno(error, "cannot use a temporary file in %s", g_get_tmp_dir());
    return error_hint(error, "set TMPDIR to a directory with more room");
}

static bool write_part(void *context, Pfleet__Batch *part, GError **error)
{
    const Arrival *arrival = context;
    g_autoptr(GBytes) frame = message_compress(&part->base);
    Entry entry = {g_bytes_get_size(frame), arrival->scale};

    g_array_append_val(arrival->stage->entries, entry);
    return fwrite(g_bytes_get_data(frame, NULL), entry.size, 1, arrival->stage->file) == 1 ||
           fail_file(error);
}

bool stage_add(Stage *stage, Pfleet__Batch *batch, uint64_t scale, GError **error)
{
    if (!parts_deliver(batch, write_part, &(Arrival){stage, scale}, error)) {
        return false;
    }
    extent_add(&stage->unsettled, extent_of(batch));
    stage->greatest_scale = MAX(stage->greatest_scale, scale);
    return true;
}

Extent stage_unsettled(const Stage *stage)
{
    return stage->unsettled;
}

bool stage_settle(Stage *stage, int64_t shift_ns, GError **error)
{
    for (; stage->settled_count < stage->entries->len; stage->settled_count++) {
        g_array_index(stage->entries, Entry, stage->settled_count).shift_ns = shift_ns;
    }
    stage->unsettled = (Extent){0};
    return fflush(stage->file) == 0 || fail_file(error);
}

static Pfleet__Batch *read_batch(Stage *stage, const Entry *entry, Arena *arena, GError **error)
{
    void *frame = arena_alloc(arena, entry->size);

    if (fread(frame, entry->size, 1, stage->file) != 1) {
        fail_file(error);
        return NULL;
    }
    return message_decompress(arena, &pfleet__batch__descriptor, frame, entry->size, BATCH_SIZE_MAX,
                              error);
}

static void adjust(const Stage *stage, const Entry *entry, Pfleet__Batch *batch)
{
    batch->start_ns += entry->shift_ns;
    for (size_t i = 0; entry->scale != 0 && i < batch->n_samples; i++) {
        for (size_t row = 0; row < batch->samples[i]->n_weight; row++) {
            batch->samples[i]->weight[row] *= stage->greatest_scale / entry->scale;
        }
    }
}

bool stage_deliver(Stage *stage, BatchSink sink, void *context, atomic_uint *percent,
                   GError **error)
{
    if (fseek(stage->file, 0, SEEK_SET) != 0) {
        return fail_file(error);
    }
    for (size_t i = 0; i < stage->settled_count; i++) {
        g_autoptr(Arena) arena = arena_new();
        const Entry *entry = &g_array_index(stage->entries, Entry, i);
        Pfleet__Batch *batch = read_batch(stage, entry, arena, error);
        if (batch == NULL) {
            return false;
        }
        adjust(stage, entry, batch);
        *percent = (unsigned)(100 * i / stage->settled_count);
        if (!sink(context, batch, error)) {
            return false;
        }
    }
    return true;
}
