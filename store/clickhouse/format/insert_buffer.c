#include "store/clickhouse/format/insert_buffer.h"

#define ROW_BYTES_MAX (96 * MIB)
#define KNOWN_BYTES_MAX (128 * MIB)

InsertBuffer insert_buffer_new(Cluster *cluster)
{
    return (InsertBuffer){
        .cluster = cluster,
        .dictionary = g_string_new(NULL),
        .samples = g_string_new(NULL),
        .reported = g_string_new(NULL),
        .known = flat_map_new(2),
    };
}

void insert_buffer_clear(InsertBuffer *buffer)
{
    g_string_free(buffer->dictionary, true);
    g_string_free(buffer->samples, true);
    g_string_free(buffer->reported, true);
    flat_map_clear(&buffer->known);
}

void insert_buffer_turn_to(InsertBuffer *buffer, int64_t day)
{
    if (day > buffer->day || flat_map_bytes(&buffer->known) > KNOWN_BYTES_MAX) {
        flat_map_clear(&buffer->known);
        buffer->known = flat_map_new(2);
        buffer->day = MAX(buffer->day, day);
    }
}

uint64_t insert_buffer_entry(InsertBuffer *buffer, EntryKind kind, const char *const *parts,
                             size_t count)
{
    uint64_t id = entry_id(kind, parts, count);

    if (id != 0 && id_set_add(&buffer->known, id)) {
        PUT_NUMBERS(buffer->dictionary, kind, id, buffer->day);
        put_varint(buffer->dictionary, count);
        for (size_t i = 0; i < count; i++) {
            put_bytes(buffer->dictionary, parts[i], strlen(parts[i]));
        }
        insert_buffer_flush_if_full(buffer);
    }
    return id;
}

void insert_buffer_flush(InsertBuffer *buffer)
{
    cluster_insert(buffer->cluster, "terms", buffer->dictionary);
    cluster_insert(buffer->cluster, "samples", buffer->samples);
    cluster_insert(buffer->cluster, "reported", buffer->reported);
}

void insert_buffer_flush_if_full(InsertBuffer *buffer)
{
    if (buffer->dictionary->len + buffer->samples->len + buffer->reported->len > ROW_BYTES_MAX) {
        insert_buffer_flush(buffer);
    }
}
