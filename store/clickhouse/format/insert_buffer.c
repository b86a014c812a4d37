#include "store/clickhouse/format/insert_buffer.h"

#define OUTBOX_BYTES_MAX (96 * MIB)

Outbox outbox_new(Cluster *cluster)
{
    return (Outbox){
        .cluster = cluster,
        .terms = g_string_new(NULL),
        .samples = g_string_new(NULL),
        .reported = g_string_new(NULL),
        .known = flat_map_new(2),
    };
}

void outbox_clear(Outbox *outbox)
{
    g_string_free(outbox->terms, true);
    g_string_free(outbox->samples, true);
    g_string_free(outbox->reported, true);
    flat_map_clear(&outbox->known);
}

void outbox_turn_to(Outbox *outbox, int64_t day, size_t known_bytes_max)
{
    if (day > outbox->day || flat_map_bytes(&outbox->known) > known_bytes_max) {
        flat_map_clear(&outbox->known);
        outbox->known = flat_map_new(2);
        outbox->day = MAX(outbox->day, day);
    }
}

uint64_t outbox_term(Outbox *outbox, TermSort sort, const char *const *parts, size_t count)
{
    uint64_t id = term_id(sort, parts, count);

    if (id != 0 && id_set_add(&outbox->known, id)) {
        term_put(outbox->terms, sort, id, outbox->day, parts, count);
        outbox_flush_if_full(outbox);
    }
    return id;
}

void outbox_flush(Outbox *outbox)
{
    cluster_insert(outbox->cluster, "terms", outbox->terms);
    cluster_insert(outbox->cluster, "samples", outbox->samples);
    cluster_insert(outbox->cluster, "reported", outbox->reported);
}

void outbox_flush_if_full(Outbox *outbox)
{
    if (outbox->terms->len + outbox->samples->len + outbox->reported->len > OUTBOX_BYTES_MAX) {
        outbox_flush(outbox);
    }
}
