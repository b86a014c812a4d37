// What the store's packed formats share: signed differences, columns and compression.
#pragma once

#include "aggregator/store/sqlite/sql.h"

// A difference modulo 2^64, short when it is near zero on either side.
static inline void put_difference(GString *output, uint64_t value, uint64_t base)
{
    uint64_t difference = value - base;

    put_varint(output, difference << 1 ^ -(difference >> 63));
}

static inline uint64_t cursor_difference(Cursor *cursor, uint64_t base)
{
    uint64_t folded = cursor_varint(cursor);

    return base + (folded >> 1 ^ -(folded & 1));
}

enum {
    COLUMNS_MAX = 6
};

// Runs of like numbers, which compress better apart than interleaved.
typedef struct {
    size_t count;
    GString *at[COLUMNS_MAX];
} ColumnWriter;

ColumnWriter column_writer_new(size_t count);
void column_writer_clear(ColumnWriter *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ColumnWriter, column_writer_clear)

// A zstd frame that holds each column's size and bytes.
GBytes *column_writer_pack(const ColumnWriter *writer);

typedef struct {
    GBytes *bytes;
    Cursor at[COLUMNS_MAX];
} ColumnReader;

// A damaged frame gives cursors that have failed.
ColumnReader column_reader_new(Cursor frame, size_t count);
void column_reader_clear(ColumnReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ColumnReader, column_reader_clear)

bool column_reader_failed(const ColumnReader *reader);

static inline SqlValue sql_bytes(GBytes *bytes)
{
    return sql_blob(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}
