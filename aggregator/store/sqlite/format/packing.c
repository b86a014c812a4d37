#include "aggregator/store/sqlite/format/packing.h"

#include <xxhash.h>
#include <zstd.h>

#define COLUMN_SIZE_MAX GIB

enum {
    CHECKSUM_SIZE = 4,
    WORTH_COMPRESSING = 64, // bytes
    // The numbers seldom repeat in runs, and short matches by chance cost both size and speed.
    MATCH_SIZE_MIN = 7,
};

void put_sum(GString *output, Sum value)
{
    for (; value > UINT64_MAX; value >>= 7) {
        g_string_append_c(output, (char)(value | 0x80));
    }
    put_varint(output, (uint64_t)value);
}

Sum cursor_sum(Cursor *cursor)
{
    uint64_t low = 0;
    unsigned shift = 0;

    // Nearly all fit in 63 bits, which are much quicker to shift.
    for (const uint8_t *at = cursor->at; shift < 63 && at < cursor->at + cursor->left; shift += 7) {
        low |= (uint64_t)(*at & 0x7f) << shift;
        if (*at++ < 0x80) {
            cursor_take(cursor, (size_t)(at - cursor->at));
            return low;
        }
    }
    Sum value = 0;
    for (shift = 0; shift < 128; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (Sum)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    cursor_fail(cursor);
    return 0;
}

// A branch on each number's length would mostly be mispredicted, so this has none: every byte
// updates the number in hand, and a last byte also moves on to the next.
void cursor_varints(Cursor *cursor, uint64_t *values, size_t count)
{
    const uint8_t *bytes = cursor->at;
    size_t size = cursor->left;
    size_t at = 0;
    size_t done = 0;

    if (size == count) {
        for (; done < count; done++) {
            values[done] = bytes[done] & 0x7f;
        }
        at = size;
    }
    for (uint64_t value = 0, shift = 0; at < size && done < count; at++) {
        uint64_t goes_on = -(uint64_t)(bytes[at] >> 7);
        value |= (uint64_t)(bytes[at] & 0x7f) << (shift & 63);
        values[done] = value;
        done += 1 + goes_on;
        value &= goes_on;
        shift = (shift + 7) & goes_on;
    }
    if (done < count) {
        memset(values, 0, count * sizeof *values);
        cursor_fail(cursor);
    } else if (at > 0) {
        cursor_take(cursor, at);
    }
}

// Setting a context up costs more than a small column does, so each thread keeps its own.
static void free_compressor(void *context)
{
    ZSTD_freeCCtx(context);
}

static void free_decompressor(void *context)
{
    ZSTD_freeDCtx(context);
}

static ZSTD_CCtx *compressor(void)
{
    static GPrivate own = G_PRIVATE_INIT(free_compressor);

    if (g_private_get(&own) == NULL) {
        ZSTD_CCtx *context = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
        ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, MATCH_SIZE_MIN);
        g_private_set(&own, context);
    }
    return g_private_get(&own);
}

static ZSTD_DCtx *decompressor(void)
{
    static GPrivate own = G_PRIVATE_INIT(free_decompressor);

    if (g_private_get(&own) == NULL) {
        g_private_set(&own, ZSTD_createDCtx());
    }
    return g_private_get(&own);
}

ColumnWriter column_writer_new(size_t count)
{
    ColumnWriter writer = {.count = count};

    for (size_t i = 0; i < count; i++) {
        writer.at[i] = g_string_new(NULL);
    }
    return writer;
}

void column_writer_clear(ColumnWriter *writer)
{
    for (size_t i = 0; i < writer->count; i++) {
        g_string_free(writer->at[i], true);
    }
    writer->count = 0;
}

static void put_column(GString *output, const GString *column)
{
    size_t room = column->len >= WORTH_COMPRESSING ? ZSTD_compressBound(column->len) : 0;
    g_autofree char *frame = g_malloc(room);
    size_t size =
        room > 0 ? ZSTD_compress2(compressor(), frame, room, column->str, column->len) : 0;
    bool is_compressed = room > 0 && !ZSTD_isError(size) && size < column->len;

    size = is_compressed ? size : column->len;
    put_varint(output, size << 1 | is_compressed);
    g_string_append_len(output, is_compressed ? frame : column->str, (gssize)size);
}

GBytes *column_writer_pack(ColumnWriter *writer)
{
    GString *output = g_string_new(NULL);

    for (size_t i = 0; i < writer->count; i++) {
        put_column(output, writer->at[i]);
        g_string_truncate(writer->at[i], 0);
    }
    uint32_t checksum = GUINT32_TO_LE((uint32_t)XXH3_64bits(output->str, output->len));
    g_string_append_len(output, (const char *)&checksum, CHECKSUM_SIZE);
    return g_string_free_to_bytes(output);
}

static Cursor inflate(Cursor frame, void **bytes)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame.at, frame.left);

    if (size > COLUMN_SIZE_MAX) {
        return (Cursor){.failed = true};
    }
    *bytes = g_malloc(size + 1);
    bool is_whole = ZSTD_decompressDCtx(decompressor(), *bytes, size, frame.at, frame.left) == size;
    return is_whole ? cursor_over(*bytes, size) : (Cursor){.failed = true};
}

ColumnReader column_reader_new(Cursor packed, size_t count, uint32_t wanted)
{
    ColumnReader reader = {0};
    Cursor body = cursor_slice(&packed, packed.left - CHECKSUM_SIZE);

    if (cursor_u32(&packed) != (uint32_t)XXH3_64bits(body.at, body.left)) {
        cursor_fail(&body);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t head = cursor_varint(&body);
        Cursor column = cursor_slice(&body, head >> 1);
        if ((wanted >> i & 1) != 0) {
            reader.at[i] = (head & 1) != 0 ? inflate(column, &reader.inflated[i]) : column;
        }
    }
    if (body.failed || body.left > 0) {
        cursor_fail(&reader.at[0]);
    }
    return reader;
}

void column_reader_clear(ColumnReader *reader)
{
    for (size_t i = 0; i < COLUMNS_MAX; i++) {
        g_clear_pointer(&reader->inflated[i], g_free);
    }
}

bool column_reader_is_done(const ColumnReader *reader)
{
    bool is_done = true;

    for (size_t i = 0; i < COLUMNS_MAX; i++) {
        is_done &= !reader->at[i].failed && reader->at[i].left == 0;
    }
    return is_done;
}
