#include "store/clickhouse/format/insert_buffer.h"

#define INSERT_BUFFER_BYTES_MAX (96 * MIB)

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

void insert_buffer_clear(InsertBuffer *insert_buffer)
{
    g_string_free(insert_buffer->dictionary, true);
    g_string_free(insert_buffer->samples, true);
    g_string_free(insert_buffer->reported, true);
    flat_map_clear(&insert_buffer->known);
}

void insert_buffer_turn_to(InsertBuffer *insert_buffer, int64_t day, size_t known_bytes_max)
{
    if (day > insert_buffer->day || flat_map_bytes(&insert_buffer->known) > known_bytes_max) {
        flat_map_clear(&insert_buffer->known);
        insert_buffer->known = flat_map_new(2);
        insert_buffer->day = MAX(insert_buffer->day, day);
    }
}

uint64_t insert_buffer_entry(InsertBuffer *insert_buffer, EntryKind sort, const char *const *parts,
                             size_t count)
{
    uint64_t id = entry_id(sort, parts, count);

    if (id != 0 && id_set_add(&insert_buffer->known, id)) {
        entry_put(insert_buffer->dictionary, sort, id, insert_buffer->day, parts, count);
        insert_buffer_flush_if_full(insert_buffer);
    }
    return id;
}

void insert_buffer_flush(InsertBuffer *insert_buffer)
{
    cluster_insert(insert_buffer->cluster, "terms", insert_buffer->dictionary);
    cluster_insert(insert_buffer->cluster, "samples", insert_buffer->samples);
    cluster_insert(insert_buffer->cluster, "reported", insert_buffer->reported);
}

void insert_buffer_flush_if_full(InsertBuffer *insert_buffer)
{
    if (insert_buffer->dictionary->len + insert_buffer->samples->len +
            insert_buffer->reported->len >
        INSERT_BUFFER_BYTES_MAX) {
        insert_buffer_flush(insert_buffer);
    }
}
