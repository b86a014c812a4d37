// Runs of like numbers, which compress better apart than interleaved, and can be read apart.
//
// A column is kept as planes: the lowest bytes of all its numbers, then the next bytes, and so on.
// Unlike varints these are put together again without a branch, and each compresses by itself. The
// few numbers that would need a further plane are kept aside.
//
// Empty columns at the end are left out, and a column that was left out reads as zeros. That is how
// a format gains columns: what an earlier release wrote simply lacks them.
#pragma once

#include "store/sqlite/format/packing.h"

enum {
    COLUMNS_MAX = 13,
    COLUMN_LENGTH_MAX = 1 << 24,
};

typedef struct {
    uint64_t *values;
    size_t length;
    size_t room;
} NumberColumn;

// Makes room for so many more values, and gives where they go.
uint64_t *column_extend(NumberColumn *column, size_t more);

static inline void column_put(NumberColumn *column, uint64_t value)
{
    *(column->length < column->room ? &column->values[column->length++]
                                    : column_extend(column, 1)) = value;
}

// It starts as zeros but for the count.
typedef struct {
    size_t count;
    NumberColumn at[COLUMNS_MAX];
} ColumnWriter;

// Both leave the columns empty.
GBytes *column_writer_pack(ColumnWriter *writer);
void column_writer_clear(ColumnWriter *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ColumnWriter, column_writer_clear)

typedef struct {
    size_t left; // values
    size_t width;
    bool is_left_out;
    const uint8_t *planes[sizeof(uint64_t)];
    Cursor aside; // has failed if anything is wrong with the column
    void *inflated[sizeof(uint64_t) + 1];
} PackedColumn;

// Reads the next values, which are zeros past the end.
void column_take(PackedColumn *column, uint64_t *values, size_t count);

typedef struct {
    PackedColumn at[COLUMNS_MAX];
} ColumnReader;

#define ALL_COLUMNS UINT32_MAX

// `wanted` has a bit for each column to read; the others are empty. It may point into `packed`.
void column_reader_open(ColumnReader *reader, Cursor packed, size_t count, uint32_t wanted);
void column_reader_clear(ColumnReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ColumnReader, column_reader_clear)

// Whether all was sound, and every column has been read to its end and no further.
bool column_reader_is_done(const ColumnReader *reader);
