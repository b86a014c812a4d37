#include "aggregator/store/sqlite/packing.h"

#include "base/compress.h"
#include "base/units.h"

#define UNPACKED_SIZE_MAX GIB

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

GBytes *column_writer_pack(const ColumnWriter *writer)
{
    g_autoptr(GString) all = g_string_new(NULL);

    for (size_t i = 0; i < writer->count; i++) {
        put_varint(all, writer->at[i]->len);
        g_string_append_len(all, writer->at[i]->str, (gssize)writer->at[i]->len);
    }
    return compress_bytes(all->str, all->len);
}

ColumnReader column_reader_new(Cursor frame, size_t count)
{
    ColumnReader reader = {decompress_bytes(frame.at, frame.left, UNPACKED_SIZE_MAX, NULL)};
    Cursor all = {0};

    if (reader.bytes != NULL) {
        all = cursor_over(g_bytes_get_data(reader.bytes, NULL), g_bytes_get_size(reader.bytes));
    }
    for (size_t i = 0; i < count; i++) {
        reader.at[i] = cursor_slice(&all, cursor_varint(&all));
    }
    return reader;
}

void column_reader_clear(ColumnReader *reader)
{
    g_clear_pointer(&reader->bytes, g_bytes_unref);
}

bool column_reader_failed(const ColumnReader *reader)
{
    bool failed = false;

    for (size_t i = 0; i < COLUMNS_MAX; i++) {
        failed |= reader->at[i].failed;
    }
    return failed;
}
