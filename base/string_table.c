#include "base/string_table.h"

#include <string.h>
#include <xxhash.h>

#include "base/arena.h"
#include "base/tuple_table.h"

typedef struct {
    XXH128_hash_t key; // 128 bits under a secret seed stand in for the text
    const char *text;
} StringEntry;

struct StringTable {
    TupleTable *entries;
    Arena *arena;
    uint64_t seed;
};

StringTable *string_table_new(void)
{
    StringTable *table = g_new0(StringTable, 1);

    table->entries = TUPLE_TABLE_NEW(StringEntry);
    table->arena = arena_new();
    table->seed = (uint64_t)g_random_int() << 32 | g_random_int();
    string_table_intern_bytes(table, "", 0);
    return table;
}

void string_table_free(StringTable *table)
{
    tuple_table_free(table->entries);
    arena_free(table->arena);
    g_free(table);
}

uint32_t string_table_intern_bytes(StringTable *table, const void *bytes, size_t size)
{
    XXH128_hash_t key = XXH3_128bits_withSeed(bytes, size, table->seed);
    bool added = false;
    uint32_t index = tuple_table_intern(table->entries, &key, &added);

    if (added) {
        StringEntry *entry = tuple_table_at(table->entries, index);
        entry->text = arena_copy(table->arena, bytes, size);
    }
    return index;
}

uint32_t string_table_intern(StringTable *table, const char *text)
{
    return text != NULL ? string_table_intern_bytes(table, text, strlen(text)) : 0;
}

const char *string_table_at(const StringTable *table, uint32_t index)
{
    const StringEntry *entry = tuple_table_at(table->entries, index);

    return entry->text;
}

uint32_t string_table_count(const StringTable *table)
{
    return tuple_table_count(table->entries);
}

size_t string_table_bytes(const StringTable *table)
{
    return tuple_table_bytes(table->entries) + arena_size(table->arena);
}
