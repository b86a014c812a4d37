// A Batch from a stranger: whatever passes the check can be stored, and then asked about.
#include "model/batch_check.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/fuzz_scene.h"

enum {
    BATCHES_PER_STORE = 20
};

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    for (int variant = 0; variant < 2; variant++) {
        g_autoptr(BatchBuilder) builder = scene_batch(variant);
        scene_add_seed(*argv, message_pack(&batch_builder_finish(builder)->base));
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Store *store;
    static unsigned stored;
    g_autoptr(Arena) arena = arena_new();
    const Pfleet__Batch *batch =
        message_unpack(arena, &pfleet__batch__descriptor, data, size, NULL);

    if (batch == NULL || !batch_check(batch, NULL)) {
        return 0;
    }
    if (stored++ % BATCHES_PER_STORE == 0) {
        g_autofree char *path = fixture_path("fleet.db");
        g_clear_pointer(&store, store_close);
        store = scene_store(path);
    }
    // Or a batch that differs from an earlier one only in its tables would be taken for a repeat.
    memcpy(batch->id.data, &stored, sizeof stored);
    g_assert(store_add(store, batch, NULL) && store_commit(store, NULL));
    for (Pfleet__Query **query = scene_queries(arena); *query != NULL; query++) {
        g_assert(scene_ask(store, *query));
    }
    return 0;
}
