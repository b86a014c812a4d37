// What the store's packed formats share: signed differences, and conversions of bytes.
#pragma once

#include "base/units.h"
#include "store/sqlite/sql.h"

// A difference modulo 2^64, folded so that it is small when it is near zero on either side.
static inline uint64_t fold_difference(uint64_t value, uint64_t base)
{
    return (value - base) << 1 ^ -((value - base) >> 63);
}

static inline uint64_t unfold_difference(uint64_t folded, uint64_t base)
{
    return base + (folded >> 1 ^ -(folded & 1));
}

static inline void put_difference(GString *output, uint64_t value, uint64_t base)
{
    put_varint(output, fold_difference(value, base));
}

static inline uint64_t cursor_difference(Cursor *cursor, uint64_t base)
{
    return unfold_difference(cursor_varint(cursor), base);
}

static inline SqlValue sql_bytes(GBytes *bytes)
{
    return sql_blob(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static inline Cursor cursor_over_string(const GString *string)
{
    return cursor_over(string->str, string->len);
}
