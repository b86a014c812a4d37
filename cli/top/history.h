// The newest batches of a collector, in bounded memory, and the replies that they give.
//
// Queries read one scratch store, to which each batch is added when a query first needs it. A store
// never forgets a name or a stack, so once it mostly holds batches that are no longer wanted, it is
// replaced by one with only those that are.
#pragma once

#include "store/store.h"

#define HISTORY_SIZE_MAX (32 * MIB)
#define HISTORY_BATCHES_MAX 900

// The compressed size of the unwanted batches that a store may always keep.
#define HISTORY_STALE_SIZE (4 * MIB)

// Starts zeroed. Sizes are of compressed batches.
typedef struct {
    GQueue batches; // the newest first
    size_t size;
    Store *store;       // NULL until it is needed
    size_t stored_size; // of all that the store has been given
} History;

void history_clear(History *history);

// Keeps a reference to a compressed Batch, and forgets the oldest that no longer fit.
void history_add(History *history, GBytes *batch);

// Stores the batches that start in the newest `window_ns`, or as many as it can before a monotonic
// deadline. Call it before forking for a query, so that this work is kept for the next query.
bool history_prepare(History *history, int64_t window_ns, int64_t deadline_ns, GError **error);

// Answers from the batches that start in the newest `window_ns`.
Pfleet__Reply *history_query(History *history, const Pfleet__Query *query, int64_t window_ns,
                             Arena *arena, GError **error);
