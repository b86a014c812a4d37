#include "formats/reader/import_buffer.h"

#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "model/batch_check.h"

typedef struct {
    size_t size;
    uint64_t scale;
    int64_t shift_ns;
} BufferedBatch;

struct ImportBuffer {
    FILE *file; // compressed batches, end to end
    GArray *entries;
    size_t ended_count; // the entries that belong to ended files
    ImportExtent file_extent;
    uint64_t greatest_scale;
};

// The context of write_batch().
typedef struct {
    ImportBuffer *buffer;
    uint64_t scale;
} BufferSink;

ImportBuffer *import_buffer_new(GError **error)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("pfleet-XXXXXX", &path, error);

    if (fd < 0) {
        error_hint(error, "set TMPDIR to a directory that can be written");
        return NULL;
    }
    unlink(path);
    return g_memdup2(
        &(ImportBuffer){fdopen(fd, "w+"), g_array_new(false, false, sizeof(BufferedBatch))},
        sizeof(ImportBuffer));
}

void import_buffer_free(ImportBuffer *buffer)
{
    fclose(buffer->file);
    g_array_unref(buffer->entries);
    g_free(buffer);
}

static bool fail_file(GError **error)
{
    error_set_errno(error, "cannot use a temporary file in %s", g_get_tmp_dir());
    return error_hint(error, "set TMPDIR to a directory with more room");
}

static bool write_batch(void *context, Pfleet__Batch *batch, GError **error)
{
    const BufferSink *sink = context;
    g_autoptr(GBytes) frame = message_compress(&batch->base);
    BufferedBatch entry = {g_bytes_get_size(frame), sink->scale};

    g_array_append_val(sink->buffer->entries, entry);
    return fwrite(g_bytes_get_data(frame, NULL), entry.size, 1, sink->buffer->file) == 1 ||
           fail_file(error);
}

bool import_buffer_add(ImportBuffer *buffer, Pfleet__Batch *batch, uint64_t scale, GError **error)
{
    if (!import_split_batch(batch, write_batch, &(BufferSink){buffer, scale}, error)) {
        return false;
    }
    extent_add(&buffer->file_extent, extent_of(batch));
    buffer->greatest_scale = MAX(buffer->greatest_scale, scale);
    return true;
}

ImportExtent import_buffer_file_extent(const ImportBuffer *buffer)
{
    return buffer->file_extent;
}

bool import_buffer_end_file(ImportBuffer *buffer, int64_t shift_ns, GError **error)
{
    for (; buffer->ended_count < buffer->entries->len; buffer->ended_count++) {
        g_array_index(buffer->entries, BufferedBatch, buffer->ended_count).shift_ns = shift_ns;
    }
    buffer->file_extent = (ImportExtent){0};
    return fflush(buffer->file) == 0 || fail_file(error);
}

static Pfleet__Batch *read_batch(ImportBuffer *buffer, const BufferedBatch *entry, Arena *arena,
                                 GError **error)
{
    void *frame = arena_alloc(arena, entry->size);

    if (fread(frame, entry->size, 1, buffer->file) != 1) {
        fail_file(error);
        return NULL;
    }
    return message_decompress(arena, &pfleet__batch__descriptor, frame, entry->size, BATCH_SIZE_MAX,
                              error);
}

static void apply_shift_and_scale(const ImportBuffer *buffer, const BufferedBatch *entry,
                                  Pfleet__Batch *batch)
{
    batch->start_ns += entry->shift_ns;
    for (size_t i = 0; entry->scale != 0 && i < batch->n_samples; i++) {
        for (size_t row = 0; row < batch->samples[i]->n_weight; row++) {
            batch->samples[i]->weight[row] *= buffer->greatest_scale / entry->scale;
        }
    }
}

bool import_buffer_deliver(ImportBuffer *buffer, BatchSink sink, void *context,
                           atomic_uint *percent, GError **error)
{
    if (fseek(buffer->file, 0, SEEK_SET) != 0) {
        return fail_file(error);
    }
    for (size_t i = 0; i < buffer->ended_count; i++) {
        g_autoptr(Arena) arena = arena_new();
        const BufferedBatch *entry = &g_array_index(buffer->entries, BufferedBatch, i);
        Pfleet__Batch *batch = read_batch(buffer, entry, arena, error);
        if (batch == NULL) {
            return false;
        }
        apply_shift_and_scale(buffer, entry, batch);
        *percent = (unsigned)(100 * i / buffer->ended_count);
        if (!sink(context, batch, error)) {
            return false;
        }
    }
    return true;
}
