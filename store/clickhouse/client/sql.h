// Pieces of SQL. They hold only numbers: text from users and agents is never part of a statement.
#pragma once

#include <inttypes.h>

#include "base/cursor.h"
#include "base/units.h"

// Never 0.
uint64_t random_id(void);

// An array of 64-bit ids.
typedef GArray Ids;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ids, g_array_unref)

Ids *ids_new(void);
void ids_add(Ids *ids, uint64_t id);

// Adds those of an array that read_array() gave, and returns `ids`.
Ids *ids_add_all(Ids *ids, Cursor array);

// Orders ids, or structs that start with one.
int ids_compare(const void *a, const void *b);

// Sorts the ids, and removes repeats.
void ids_sort(Ids *ids);

static inline uint64_t ids_at(const Ids *ids, size_t index)
{
    return g_array_index(ids, uint64_t, index);
}

// Whether the expression, a UInt64, is one of the ids.
char *among_sql(const char *expression, const Ids *ids);

// The same for a number of any type, and with no subquery; slow for many thousands of ids.
char *listed_sql(const char *expression, const Ids *ids);

// The expression, with each id of `from` replaced by that of `to`.
char *mapped_sql(const char *expression, const Ids *from, const Ids *to);

// Old servers have no 128-bit sums. So a number is stored in two columns, its low 32 bits and the
// rest, which roll-ups add separately. wide_sum_sql() gives the two columns for read_wide_sum(),
// and rough_sql() the number as a Float64.
char *wide_sum_sql(const char *low, const char *high);
char *rough_sql(const char *low, const char *high);

#define HALVES(number) (uint32_t)(number), (uint64_t)(number) >> 32

// The column `period` counts minutes since 1970.
static inline uint64_t minute_of(int64_t moment_ns)
{
    return (uint64_t)(moment_ns / NS_PER_MINUTE);
}

// Whether a row starts in [since, until).
char *during_sql(int64_t since_ns, int64_t until_ns);
