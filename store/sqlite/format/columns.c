#include "store/sqlite/format/columns.h"

#include <xxhash.h>
#include <zstd.h>

enum {
    CHECKSUM_SIZE = 4,
    WIDTH_MAX = sizeof(uint64_t),
    VARINT_SIZE_MAX = 10,
    WORTH_COMPRESSING = 64, // bytes
    // The numbers seldom repeat in runs, and short matches by chance cost both size and speed.
    MATCH_SIZE_MIN = 7,
    // In size and time together: for each number in a plane, and for each byte that is kept aside.
    PLANE_COST = 5,
    ASIDE_COST = 7,
    VALUES_AT_ONCE = 512,
};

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

uint64_t *column_extend(NumberColumn *column, size_t more)
{
    column->length += more;
    if (column->length > column->room || column->values == NULL) {
        column->room = MAX(column->length, MAX(2 * column->room, 256));
        column->values = g_renew(uint64_t, column->values, column->room);
    }
    return column->values + column->length - more;
}

void column_writer_clear(ColumnWriter *writer)
{
    for (size_t i = 0; i < writer->count; i++) {
        g_free(writer->at[i].values);
        writer->at[i] = (NumberColumn){0};
    }
}

// All ones in the planes stand for a number that is kept aside.
static uint64_t escape_of(size_t width)
{
    return width < WIDTH_MAX ? (UINT64_C(1) << 8 * width) - 1 : UINT64_MAX;
}

// 0 if the column has only zeros.
static size_t best_width(const NumberColumn *column)
{
    size_t counts[WIDTH_MAX + 1] = {0}; // by the bytes that a number needs
    uint64_t all = 0;

    for (size_t i = 0; i < column->length; i++) {
        all |= column->values[i];
    }
    if (all <= UINT8_MAX) {
        return all > 0;
    }
    for (size_t i = 0; i < column->length; i++) {
        counts[WIDTH_MAX - (size_t)__builtin_clzll(column->values[i] | 1) / 8]++;
    }
    size_t best = WIDTH_MAX;
    size_t best_cost = SIZE_MAX;
    for (size_t width = WIDTH_MAX, aside = 0; width > 0; aside += counts[width] * width, width--) {
        size_t cost = PLANE_COST * width * column->length + ASIDE_COST * aside;
        best = cost <= best_cost ? width : best;
        best_cost = MIN(cost, best_cost);
    }
    return best;
}

static void put_run(GString *output, const char *bytes, size_t size)
{
    size_t room = size >= WORTH_COMPRESSING ? ZSTD_compressBound(size) : 0;
    g_autofree char *frame = g_malloc(room);
    size_t frame_size = room > 0 ? ZSTD_compress2(compressor(), frame, room, bytes, size) : size;
    bool is_compressed = !ZSTD_isError(frame_size) && frame_size < size - size / 32;

    put_varint(output, (is_compressed ? frame_size : size) << 1 | is_compressed);
    g_string_append_len(output, is_compressed ? frame : bytes,
                        (gssize)(is_compressed ? frame_size : size));
}

static void put_column(GString *output, const NumberColumn *column)
{
    size_t length = column->length;
    size_t width = best_width(column);
    uint64_t escape = escape_of(width);
    const uint64_t *restrict values = column->values;
    g_autofree char *plane = g_malloc(length + 1);
    g_autoptr(GString) aside = g_string_new(NULL);

    put_varint(output, length << 4 | width);
    for (size_t byte = 0; byte < width; byte++) {
        for (size_t i = 0; i < length; i++) {
            plane[i] = (char)(MIN(values[i], escape) >> 8 * byte);
        }
        put_run(output, plane, length);
    }
    for (size_t i = 0; i < length && width > 0; i++) {
        if (values[i] >= escape) {
            put_varint(aside, values[i] - escape);
        }
    }
    put_run(output, aside->str, aside->len);
}

GBytes *column_writer_pack(ColumnWriter *writer)
{
    GString *output = g_string_new(NULL);
    size_t count = writer->count;

    while (count > 1 && writer->at[count - 1].length == 0) {
        count--;
    }
    for (size_t i = 0; i < count; i++) {
        put_column(output, &writer->at[i]);
    }
    column_writer_clear(writer);
    uint32_t checksum = GUINT32_TO_LE((uint32_t)XXH3_64bits(output->str, output->len));
    g_string_append_len(output, (const char *)&checksum, CHECKSUM_SIZE);
    return g_string_free_to_bytes(output);
}

// Only steps over the run if `inflated` is NULL.
static Cursor take_run(Cursor *input, size_t size_max, void **inflated)
{
    uint64_t head = cursor_varint(input);
    Cursor run = cursor_slice(input, head >> 1);

    if ((head & 1) == 0 || inflated == NULL) {
        return run;
    }
    unsigned long long size = ZSTD_getFrameContentSize(run.at, run.left);
    *inflated = size <= size_max ? g_malloc(size + 1) : NULL;
    if (*inflated == NULL ||
        ZSTD_decompressDCtx(decompressor(), *inflated, size, run.at, run.left) != size) {
        cursor_fail(input);
        return (Cursor){0};
    }
    return cursor_over(*inflated, size);
}

static void open_column(Cursor *input, PackedColumn *column, bool is_wanted)
{
    uint64_t head = cursor_varint(input);
    size_t length = head >> 4;
    size_t width = head & 15;

    if (length > COLUMN_LENGTH_MAX || width > WIDTH_MAX) {
        cursor_fail(input);
    }
    for (size_t byte = 0; byte < width && !input->failed; byte++) {
        Cursor plane = take_run(input, length, is_wanted ? &column->inflated[byte] : NULL);
        column->planes[byte] = plane.at;
        if (is_wanted && plane.left != length) {
            cursor_fail(input);
        }
    }
    Cursor aside =
        take_run(input, length * VARINT_SIZE_MAX, is_wanted ? &column->inflated[WIDTH_MAX] : NULL);
    if (is_wanted && !input->failed) {
        column->left = length;
        column->width = width;
        column->aside = aside;
    }
}

void column_reader_open(ColumnReader *reader, Cursor packed, size_t count, uint32_t wanted)
{
    Cursor body = cursor_slice(&packed, packed.left - CHECKSUM_SIZE);

    *reader = (ColumnReader){0};
    if (cursor_u32(&packed) != (uint32_t)XXH3_64bits(body.at, body.left)) {
        cursor_fail(&body);
    }
    for (size_t i = 0; i < count; i++) {
        reader->at[i].is_left_out = i > 0 && body.left == 0;
        if (!reader->at[i].is_left_out) {
            open_column(&body, &reader->at[i], (wanted >> i & 1) != 0);
        }
    }
    if (body.failed || body.left > 0) {
        cursor_fail(&reader->at[0].aside);
    }
}

// Which numbers are kept aside cannot be predicted, so they are listed first, without a branch.
static void add_aside(PackedColumn *column, uint64_t *values, size_t count)
{
    uint64_t escape = escape_of(column->width);
    uint16_t places[VALUES_AT_ONCE];
    Cursor aside = column->aside;
    size_t found = 0;

    for (size_t i = 0; i < count; i++) {
        places[found] = (uint16_t)i;
        found += values[i] == escape;
    }
    for (size_t i = 0; i < found; i++) {
        values[places[i]] += cursor_varint(&aside);
    }
    column->aside = aside;
}

static void take_some(PackedColumn *column, uint64_t *restrict values, size_t count)
{
    const uint8_t *restrict plane = column->planes[0];
    bool may_have_aside = column->aside.left > 0 && memchr(plane, 0xff, count) != NULL;

    for (size_t i = 0; i < count; i++) {
        values[i] = plane[i];
    }
    for (size_t byte = 1; byte < column->width; byte++) {
        plane = column->planes[byte];
        may_have_aside = may_have_aside && memchr(plane, 0xff, count) != NULL;
        for (size_t i = 0; i < count; i++) {
            values[i] |= (uint64_t)plane[i] << 8 * byte;
        }
    }
    for (size_t byte = 0; byte < column->width; byte++) {
        column->planes[byte] += count;
    }
    if (may_have_aside) {
        add_aside(column, values, count);
    }
}

void column_take(PackedColumn *column, uint64_t *values, size_t count)
{
    if (count > column->left && !column->is_left_out) {
        cursor_fail(&column->aside);
        column->width = 0;
    }
    column->left -= MIN(count, column->left);
    if (column->width == 0 && count > 0) {
        memset(values, 0, count * sizeof *values);
    }
    for (size_t done = 0; done < count && column->width > 0; done += VALUES_AT_ONCE) {
        take_some(column, values + done, MIN(count - done, VALUES_AT_ONCE));
    }
}

void column_reader_clear(ColumnReader *reader)
{
    for (size_t i = 0; i < COLUMNS_MAX; i++) {
        for (size_t run = 0; run <= WIDTH_MAX; run++) {
            g_clear_pointer(&reader->at[i].inflated[run], g_free);
        }
    }
}

bool column_reader_is_done(const ColumnReader *reader)
{
    bool is_done = true;

    for (const PackedColumn *column = reader->at; column < reader->at + COLUMNS_MAX; column++) {
        is_done &= column->left == 0 && column->aside.left == 0 && !column->aside.failed;
    }
    return is_done;
}
