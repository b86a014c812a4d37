// A spool that a crash, a disk or another release has left, read as the uplink reads it. An input's
// first byte says whether the rest is a batch's file, what that file compresses, or a file's name.
#include "agent/uplink/spool.h"
#include "agent/uplink/wall_clock.h"
#include "base/clock.h"
#include "base/compress.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/fuzz_scene.h"
#include "tests/support/scratch.h"

enum {
    INPUT_FILE,
    INPUT_CONTENT,
    INPUT_NAME,
    INPUT_KIND_COUNT,
};

static GBytes *seed_of(uint8_t kind, GBytes *rest)
{
    return g_byte_array_free_to_bytes(g_byte_array_prepend(g_bytes_unref_to_array(rest), &kind, 1));
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    static const char name[] = "00000000000000ab.12.dropped";
    g_autoptr(BatchBuilder) builder = scene_batch(1);
    Pfleet__Batch *batch = batch_builder_finish(builder);
    WallClock clock = wall_clock_own();

    wall_clock_stamp(&clock, batch);
    scene_add_seed(*argv, seed_of(INPUT_FILE, message_compress(&batch->base)));
    scene_add_seed(*argv, seed_of(INPUT_CONTENT, message_pack(&batch->base)));
    scene_add_seed(*argv, seed_of(INPUT_NAME, g_bytes_new(name, strlen(name))));
    return 0;
}

static void plant(const Scratch *directory, int kind, const uint8_t *data, size_t size)
{
    g_autofree char *name = kind == INPUT_NAME ? g_strndup((const char *)data, size)
                                               : g_strdup("0000000000000001.batch");
    g_autofree char *path = g_build_filename(directory, g_strdelimit(name, "/", '_'), NULL);
    g_autoptr(GBytes) bytes =
        kind == INPUT_CONTENT ? compress_bytes(data, size) : g_bytes_new(data, size);

    g_file_set_contents_full(path, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes),
                             G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

// Returns whether the batch could have been sent.
static bool take(Spool *spool, uint64_t number)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GBytes) frame = spool_read(spool, number, NULL);
    Pfleet__Batch *batch =
        frame == NULL
            ? NULL
            : message_decompress(arena, &pfleet__batch__descriptor, g_bytes_get_data(frame, NULL),
                                 g_bytes_get_size(frame), BATCH_SIZE_MAX, NULL);
    WallClock server = wall_clock_own();

    if (batch == NULL) {
        g_assert(spool_set_aside(spool, number));
        return false;
    }
    wall_clock_learn(&server, clock_wall_ns() + NS_PER_HOUR, clock_uptime_ns());
    wall_clock_correct(&server, batch);
    spool_remove(spool, number);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2) {
        return 0;
    }
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(BatchBuilder) builder = scene_batch(0);
    bool last_was_sent = false;

    plant(directory, data[0] % INPUT_KIND_COUNT, data + 1, size - 1);
    g_autoptr(Spool) spool = spool_open(directory, MIB, NULL);
    g_assert(spool_add(spool, batch_builder_finish(builder), NULL));
    for (uint64_t number = 0; spool_oldest(spool, &number, 1) > 0;) {
        last_was_sent = take(spool, number);
    }
    g_assert(last_was_sent); // whatever was there, it has not blocked a new batch
    return 0;
}
