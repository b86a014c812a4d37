// Supplied symbols from a stranger: whatever passes the check can be stored, and then asked about.
// An input is tried as a whole piece and, since few changes to a frame survive zstd, as one run.
#include <zstd.h>

#include "model/spans.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/fuzz_scene.h"

#define UNNAMED_BUILD "cd34" // of the scene's function at 0x1200

enum {
    PIECES_PER_STORE = 20
};

static void add_seeds(char **argv, const Span *spans, size_t count)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(Span));

    pieces_add_spans(pieces, arena, UNNAMED_BUILD, g_array_append_vals(list, spans, count));
    const Pfleet__AddSymbols *piece = pieces->pdata[0];
    scene_add_seed(argv, message_pack(&piece->base));
    scene_add_seed(argv, message_pack(message_decompress(arena, &pfleet__spans__descriptor,
                                                         piece->runs[0].data, piece->runs[0].len,
                                                         RUN_SIZE_MAX, NULL)));
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    add_seeds(*argv, (Span[]){{0x1000, 16, "read", 0, true}, {0x1200, 16, "read", 0, true}}, 2);
    add_seeds(*argv, (Span[]){{0x1000, 4, "read.c", 7}, {0x1004, 4, "read.c", 8}}, 2);
    return 0;
}

static const Pfleet__AddSymbols *piece_around(Arena *arena, const uint8_t *run, size_t size)
{
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    size_t room = ZSTD_compressBound(size);
    void *frame = arena_alloc(arena, room);

    pieces_add_run(pieces, arena, UNNAMED_BUILD, frame, ZSTD_compress(frame, room, run, size, 1));
    return pieces->pdata[0];
}

static void try_piece(Arena *arena, const Pfleet__AddSymbols *piece)
{
    static Store *store;
    static unsigned stored;
    Pfleet__SymbolsAdded added = PFLEET__SYMBOLS_ADDED__INIT;

    if (piece == NULL || !piece_check(piece, NULL)) {
        return;
    }
    if (stored++ % PIECES_PER_STORE == 0) {
        g_autofree char *path = fixture_path("fleet.db");
        g_clear_pointer(&store, store_close);
        store = scene_store(path);
    }
    g_assert(store_add_symbols(store, piece, FIXTURE_NOON_NS, &added, NULL) &&
             store_commit(store, NULL));
    for (Pfleet__Query **query = scene_queries(arena); *query != NULL; query++) {
        g_assert(scene_ask(store, *query));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Arena) arena = arena_new();

    try_piece(arena, message_unpack(arena, &pfleet__add_symbols__descriptor, data, size, NULL));
    try_piece(arena, piece_around(arena, data, size));
    return 0;
}
