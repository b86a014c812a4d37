// Dictionary entries, samples and reported times on their way to the cluster. None means anything
// until a window refers to it, so they may be sent at any time.
#pragma once

#include "base/flat_map.h"
#include "store/clickhouse/format/dictionary.h"

typedef struct {
    Cluster *cluster;
    GString *dictionary;
    GString *samples;
    GString *reported;
    int64_t day;   // stored with each entry, as the last day on which it is in use
    FlatMap known; // the ids of the entries that have been written with that day
} InsertBuffer;

InsertBuffer insert_buffer_new(Cluster *cluster);
void insert_buffer_clear(InsertBuffer *buffer);

// Forgets which entries have been written, if the day has advanced or that memory has passed a
// limit. Writing an entry again each day keeps it from expiring.
void insert_buffer_turn_to(InsertBuffer *buffer, int64_t day);

// The id of an entry, which is added if it is not known to be stored.
uint64_t insert_buffer_entry(InsertBuffer *buffer, EntryKind kind, const char *const *parts,
                             size_t count);

#define INSERT_BUFFER_ENTRY(buffer, kind, ...)                                                     \
    insert_buffer_entry(buffer, kind, (const char *[]){__VA_ARGS__},                               \
                        sizeof(const char *[]){__VA_ARGS__} / sizeof(char *))

void insert_buffer_flush(InsertBuffer *buffer);
void insert_buffer_flush_if_full(InsertBuffer *buffer);

// Whether the id is new to the set.
static inline bool id_set_add(FlatMap *set, uint64_t id)
{
    uint32_t *is_member = FLAT_MAP_PUT(set, (uint32_t)id, (uint32_t)(id >> 32));
    bool is_new = *is_member == 0;

    *is_member = 1;
    return is_new;
}
