#include "base/flat_map.h"

#include <string.h>

#include "base/large_memory.h"

enum {
    FIRST_SLOT_COUNT = 32
};

static uint64_t random_seed(void)
{
    return (uint64_t)g_random_int() << 32 | g_random_int() | UINT64_C(1) << 63;
}

// Linear probing, at most four fifths full.
static void allocate(FlatMap *map, size_t slot_count)
{
    map->slots = LARGE_NEW0(uint32_t, slot_count * (map->key_words + 1));
    map->slot_count = slot_count;
    map->room = slot_count / 5 * 4;
}

FlatMap flat_map_new(size_t key_words)
{
    FlatMap map = {.key_words = key_words, .seeds = {random_seed(), random_seed()}};

    allocate(&map, FIRST_SLOT_COUNT);
    return map;
}

void flat_map_clear(FlatMap *map)
{
    g_clear_pointer(&map->slots, g_free);
}

size_t flat_map_bytes(const FlatMap *map)
{
    return map->slot_count * (map->key_words + 1) * sizeof *map->slots;
}

static inline void move_entries(FlatMap *map, const FlatMap *old, size_t words)
{
    for (size_t i = 0; i < old->slot_count; i++) {
        const uint32_t *slot = old->slots + i * (words + 1);
        if (slot[0] != 0) {
            memcpy(flat_map_find(map, slot + 1, words), slot, (words + 1) * sizeof *slot);
            map->room--;
        }
    }
}

void flat_map_grow(FlatMap *map)
{
    g_auto(FlatMap) old = *map;

    allocate(map, old.slot_count / 2 * 3);
    if (map->key_words == 2) {
        move_entries(map, &old, 2);
    } else {
        move_entries(map, &old, 3);
    }
}
