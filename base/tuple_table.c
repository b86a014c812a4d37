#include "base/tuple_table.h"

#include <string.h>

#define XXH_INLINE_ALL // a call would cost as much as the hash of a short key
#include <xxhash.h>

enum {
    FIRST_SLOT_COUNT = 16
};

typedef struct {
    uint32_t hash;
    uint32_t number; // the entry's index plus one; 0 in a free slot
} TupleSlot;

// Open addressing with linear probing, at most three quarters full.
struct TupleTable {
    size_t key_size;
    size_t entry_size;
    uint64_t seed;
    TupleSlot *slots;
    uint32_t slot_count;
    uint8_t *entries;
    uint32_t count;
};

static uint32_t capacity(const TupleTable *table)
{
    return table->slot_count / 4 * 3;
}

static void resize(TupleTable *table, uint32_t slot_count)
{
    TupleSlot *slots = g_new0(TupleSlot, slot_count);

    for (uint32_t i = 0; i < table->slot_count; i++) {
        if (table->slots[i].number == 0) {
            continue;
        }
        uint32_t at = table->slots[i].hash & (slot_count - 1);
        while (slots[at].number != 0) {
            at = (at + 1) & (slot_count - 1);
        }
        slots[at] = table->slots[i];
    }
    g_free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;
    table->entries = g_realloc_n(table->entries, capacity(table), table->entry_size);
}

TupleTable *tuple_table_new(size_t key_size, size_t entry_size)
{
    TupleTable *table = g_new0(TupleTable, 1);

    g_assert(key_size % sizeof(uint32_t) == 0);
    table->key_size = key_size;
    table->entry_size = entry_size;
    table->seed = (uint64_t)g_random_int() << 32 | g_random_int();
    resize(table, FIRST_SLOT_COUNT);
    return table;
}

void tuple_table_free(TupleTable *table)
{
    g_free(table->slots);
    g_free(table->entries);
    g_free(table);
}

void tuple_table_clear(TupleTable *table)
{
    table->count = 0;
    table->slot_count = 0;
    resize(table, FIRST_SLOT_COUNT);
}

static uint32_t hash_key(const TupleTable *table, const void *key)
{
    return (uint32_t)XXH3_64bits_withSeed(key, table->key_size, table->seed);
}

static bool keys_equal(const uint8_t *a, const uint8_t *b, size_t size)
{
    uint32_t difference = 0;

    for (size_t at = 0; at < size; at += sizeof difference) {
        uint32_t left;
        uint32_t right;
        memcpy(&left, a + at, sizeof left);
        memcpy(&right, b + at, sizeof right);
        difference |= left ^ right;
    }
    return difference == 0;
}

// The slot that holds the key, or the free one where it belongs.
static TupleSlot *probe(const TupleTable *table, const void *key, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        TupleSlot *slot = &table->slots[at & (table->slot_count - 1)];
        if (slot->number == 0 ||
            (slot->hash == hash &&
             keys_equal(tuple_table_at(table, slot->number - 1), key, table->key_size))) {
            return slot;
        }
    }
}

uint32_t tuple_table_intern(TupleTable *table, const void *key, bool *added)
{
    uint32_t hash = hash_key(table, key);
    TupleSlot *slot = probe(table, key, hash);

    if (added != NULL) {
        *added = slot->number == 0;
    }
    if (slot->number != 0) {
        return slot->number - 1;
    }
    uint8_t *entry = tuple_table_at(table, table->count);
    memcpy(entry, key, table->key_size);
    memset(entry + table->key_size, 0, table->entry_size - table->key_size);
    *slot = (TupleSlot){.hash = hash, .number = ++table->count};
    if (table->count == capacity(table)) {
        resize(table, 2 * table->slot_count);
    }
    return table->count - 1;
}

void *tuple_table_put(TupleTable *table, const void *key, bool *added)
{
    return tuple_table_at(table, tuple_table_intern(table, key, added));
}

void *tuple_table_find(const TupleTable *table, const void *key)
{
    const TupleSlot *slot = probe(table, key, hash_key(table, key));

    return slot->number != 0 ? tuple_table_at(table, slot->number - 1) : NULL;
}

void *tuple_table_at(const TupleTable *table, uint32_t index)
{
    return table->entries + index * table->entry_size;
}

uint32_t tuple_table_count(const TupleTable *table)
{
    return table->count;
}

size_t tuple_table_bytes(const TupleTable *table)
{
    return table->slot_count * sizeof(TupleSlot) + table->count * table->entry_size;
}
