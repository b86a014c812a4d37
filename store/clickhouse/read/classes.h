// Finds the ids that a grouping does not tell apart, so that the shards can sum them as one. The
// first id with some values stands for the others; 0 stands for those whose values are all unknown.
#pragma once

#include "base/string_table.h"
#include "store/clickhouse/client/sql.h"

typedef struct {
    Ids *from; // for mapped_sql()
    Ids *to;
    StringTable *values;
    Ids *firsts; // by the number of their values
} Classes;

Classes classes_new(void);
void classes_clear(Classes *classes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Classes, classes_clear)

// Takes what key_values_pack() gave for the id, and frees it.
void classes_add(Classes *classes, uint64_t id, GString *packed);

// Says outright which id stands for one.
void classes_map(Classes *classes, uint64_t id, uint64_t first);
