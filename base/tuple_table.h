// Numbers fixed-size keys in the order in which they first appear, and keeps a value beside each.
//
// An entry is a struct whose first member, `key`, is whole 32-bit words without padding. Entries
// lie in one array, so a pointer to one lasts only until the next insertion; its index lasts. The
// hash is seeded, so keys may come from the network. tests/bench/tables compares this with
// GHashTable.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct TupleTable TupleTable;

#define TUPLE_TABLE_NEW(Entry) tuple_table_new(G_SIZEOF_MEMBER(Entry, key), sizeof(Entry))
TupleTable *tuple_table_new(size_t key_size, size_t entry_size);
void tuple_table_free(TupleTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TupleTable, tuple_table_free)

void tuple_table_clear(TupleTable *table);

// The key's entry, made with a zeroed value if there was none. `added` may be NULL.
void *tuple_table_put(TupleTable *table, const void *key, bool *added);

// As tuple_table_put(), but gives the entry's index.
uint32_t tuple_table_intern(TupleTable *table, const void *key, bool *added);

// The key's entry, or NULL.
void *tuple_table_find(const TupleTable *table, const void *key);

void *tuple_table_at(const TupleTable *table, uint32_t index);
uint32_t tuple_table_count(const TupleTable *table);
size_t tuple_table_bytes(const TupleTable *table);
