// Numbers byte strings in the order in which they first appear. The empty string is number 0.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct StringTable StringTable;

StringTable *string_table_new(void);
void string_table_free(StringTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StringTable, string_table_free)

uint32_t string_table_intern_bytes(StringTable *table, const void *bytes, size_t size);

// NULL counts as the empty string.
uint32_t string_table_intern(StringTable *table, const char *text);

// Ends with a NUL, and lasts as long as the table.
const char *string_table_at(const StringTable *table, uint32_t index);

uint32_t string_table_count(const StringTable *table);
size_t string_table_bytes(const StringTable *table);
