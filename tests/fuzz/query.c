// A Query from a stranger.
#include "tests/fuzz/fuzzer.h"
#include "tests/support/fuzz_scene.h"

static Store *store;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *path = fixture_path("fleet.db");

    store = scene_store(path);
    for (Pfleet__Query **query = scene_queries(arena); *query != NULL; query++) {
        g_assert(scene_ask(store, *query));
        scene_add_seed(*argv, message_pack(&(*query)->base));
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Arena) arena = arena_new();
    const Pfleet__Query *query =
        message_unpack(arena, &pfleet__query__descriptor, data, size, NULL);

    if (query != NULL) {
        scene_ask(store, query);
    }
    return 0;
}
