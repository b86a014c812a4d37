// Terms, samples and reported times on their way to the cluster. None means anything until a window
// refers to it, so they may be sent at any time.
#pragma once

#include "base/flat_map.h"
#include "store/clickhouse/format/dictionary.h"

typedef struct {
    Cluster *cluster;
    GString *terms;
    GString *samples;
    GString *reported;
    int64_t day;   // that terms are stamped with
    FlatMap known; // the ids of those that have been
} Outbox;

Outbox outbox_new(Cluster *cluster);
void outbox_clear(Outbox *outbox);

// Terms are written again when the day advances, which keeps them from expiring; and when the
// memory of them passes a limit.
void outbox_turn_to(Outbox *outbox, int64_t day, size_t known_bytes_max);

// The id of a term, which is added if it is not known to be stored.
uint64_t outbox_term(Outbox *outbox, TermSort sort, const char *const *parts, size_t count);

#define OUTBOX_TERM(outbox, sort, ...)                                                             \
    outbox_term(outbox, sort, (const char *[]){__VA_ARGS__},                                       \
                sizeof(const char *[]){__VA_ARGS__} / sizeof(char *))

void outbox_flush(Outbox *outbox);
void outbox_flush_if_full(Outbox *outbox);

// Whether the id is new to the set.
static inline bool id_set_add(FlatMap *set, uint64_t id)
{
    uint32_t *is_member = FLAT_MAP_PUT(set, (uint32_t)id, (uint32_t)(id >> 32));
    bool is_new = *is_member == 0;

    *is_member = 1;
    return is_new;
}
