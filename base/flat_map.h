// Maps two or three 32-bit words to one, for tables that outgrow the CPU's caches.
//
// Keys lie in the slots, so a look-up costs one cache miss where a TupleTable's costs two, and an
// entry takes a third less memory. The hash is seeded. One map is used with one size of key.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t *slots; // each is a value, which is 0 if it is free, and then a key
    size_t key_words;
    size_t slot_count;
    size_t room; // for so many more entries
    uint64_t seeds[2];
} FlatMap;

FlatMap flat_map_new(size_t key_words);
void flat_map_clear(FlatMap *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlatMap, flat_map_clear)

size_t flat_map_bytes(const FlatMap *map);
void flat_map_grow(FlatMap *map);

// Where the search for a key starts. `words` is the map's own, but known to the compiler.
static inline uint32_t *flat_map_home(const FlatMap *map, const uint32_t *key, size_t words)
{
    uint64_t low = ((uint64_t)key[1] << 32 | key[0]) ^ map->seeds[0];
    unsigned __int128 mixed = (unsigned __int128)low * ((words > 2 ? key[2] : 0) ^ map->seeds[1]);
    uint64_t hash = ((uint64_t)mixed ^ (uint64_t)(mixed >> 64)) * UINT64_C(0x9e3779b97f4a7c15);

    return map->slots + (size_t)((unsigned __int128)hash * map->slot_count >> 64) * (words + 1);
}

// The key's value, or a 0 in the free slot where it belongs.
static inline uint32_t *flat_map_find(const FlatMap *map, const uint32_t *key, size_t words)
{
    uint32_t *slot = flat_map_home(map, key, words);

    while (slot[0] != 0 &&
           (slot[1] != key[0] || slot[2] != key[1] || (words > 2 && slot[3] != key[2]))) {
        slot += words + 1;
        slot = slot == map->slots + map->slot_count * (words + 1) ? map->slots : slot;
    }
    return slot;
}

// The key's value. If that is 0 the key is new, and stays only if it is given another.
static inline uint32_t *flat_map_put(FlatMap *map, const uint32_t *key, size_t words)
{
    if (map->room == 0) {
        flat_map_grow(map);
    }
    uint32_t *slot = flat_map_find(map, key, words);

    if (slot[0] == 0) {
        map->room--;
        for (size_t i = 0; i < words; i++) {
            slot[i + 1] = key[i];
        }
    }
    return slot;
}

// These take the words of a key.
#define FLAT_MAP_KEY(...) (const uint32_t[]){__VA_ARGS__}, sizeof(uint32_t[]){__VA_ARGS__} / 4
#define FLAT_MAP_PUT(map, ...) flat_map_put(map, FLAT_MAP_KEY(__VA_ARGS__))
#define FLAT_MAP_GET(map, ...) (*flat_map_find(map, FLAT_MAP_KEY(__VA_ARGS__)))
#define FLAT_MAP_PREFETCH(map, ...)                                                                \
    __builtin_prefetch(flat_map_home(map, FLAT_MAP_KEY(__VA_ARGS__)))
