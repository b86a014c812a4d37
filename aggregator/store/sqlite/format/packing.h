// What the store's packed formats share: signed differences, wide numbers and columns.
#pragma once

#include "aggregator/store/sqlite/sql.h"
#include "base/units.h"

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

// LEB128 of up to 128 bits.
void put_sum(GString *output, Sum value);
Sum cursor_sum(Cursor *cursor);

// Reads `count` varints, faster than one at a time.
void cursor_varints(Cursor *cursor, uint64_t *values, size_t count);

enum {
    COLUMNS_MAX = 9
};

// Runs of like numbers, which compress better apart than interleaved, and can be read apart.
typedef struct {
    size_t count;
    GString *at[COLUMNS_MAX];
} ColumnWriter;

ColumnWriter column_writer_new(size_t count);
void column_writer_clear(ColumnWriter *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ColumnWriter, column_writer_clear)

// Leaves the columns empty.
GBytes *column_writer_pack(ColumnWriter *writer);

typedef struct {
    Cursor at[COLUMNS_MAX];
    void *inflated[COLUMNS_MAX];
} ColumnReader;

#define ALL_COLUMNS UINT32_MAX

// `wanted` has a bit for each column to read; the others are empty. The cursors may point into
// `packed`. Damage gives one that has failed.
ColumnReader column_reader_new(Cursor packed, size_t count, uint32_t wanted);
void column_reader_clear(ColumnReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ColumnReader, column_reader_clear)

// Whether every column has been read to its end, and no further.
bool column_reader_is_done(const ColumnReader *reader);

static inline SqlValue sql_bytes(GBytes *bytes)
{
    return sql_blob(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static inline Cursor cursor_over_string(const GString *string)
{
    return cursor_over(string->str, string->len);
}
