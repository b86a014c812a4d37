// ClickHouse's format RowBinary: little-endian numbers, and strings and arrays after their lengths.
#pragma once

#include "base/cursor.h"
#include "base/units.h"

static inline void put_fixed(GString *rows, uint64_t value, size_t size)
{
    uint64_t bytes = GUINT64_TO_LE(value);

    g_string_append_len(rows, (const char *)&bytes, (gssize)size);
}

static inline void put_numbers(GString *rows, const uint64_t *numbers, size_t count)
{
    G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);
    g_string_append_len(rows, (const char *)numbers, (gssize)(count * sizeof *numbers));
}

// Some columns of 64 bits.
#define PUT_NUMBERS(rows, ...)                                                                     \
    put_numbers(rows, (const uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__} / 8)

static inline void put_array(GString *rows, const uint64_t *numbers, size_t count)
{
    put_varint(rows, count);
    put_numbers(rows, numbers, count);
}

static inline void put_bytes(GString *rows, const void *bytes, size_t size)
{
    put_varint(rows, size);
    g_string_append_len(rows, bytes, (gssize)size);
}

static inline int64_t read_moment(Cursor *row)
{
    return (int64_t)(cursor_u64(row) & INT64_MAX);
}

static inline double read_float(Cursor *row)
{
    uint64_t bits = cursor_u64(row);
    double value = 0;

    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline Cursor read_bytes(Cursor *row)
{
    return cursor_slice(row, cursor_varint(row));
}

// An array of 64-bit numbers.
static inline Cursor read_array(Cursor *row)
{
    uint64_t count = cursor_varint(row);

    return cursor_slice(row, MIN(count, UINT32_MAX) * sizeof(uint64_t));
}

// Reads the two columns of wide_sum_sql(). The first is exact but wraps at 64 bits, and the second
// is a Float64, which is precise enough to tell how often the first has wrapped.
static inline Sum read_wide_sum(Cursor *row)
{
    uint64_t wrapped = cursor_u64(row);
    double wraps = (read_float(row) - (double)wrapped) / 0x1p64 + 0.5;

    return (Sum)(wraps >= 1 && wraps < 0x1p64 ? (uint64_t)wraps : 0) << 64 | wrapped;
}
