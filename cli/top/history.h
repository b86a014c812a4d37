// The newest of a collector's batches, in bounded memory, and the answers that they give.
#pragma once

#include "model/message.h"

#define HISTORY_SIZE_MAX (32 * MIB)
#define HISTORY_BATCHES_MAX 900

// Starts zeroed.
typedef struct {
    GQueue batches; // of GBytes, the newest first
    size_t size;
} History;

void history_clear(History *history);

// Keeps a reference to a compressed Batch, and forgets the oldest that no longer fit.
void history_add(History *history, GBytes *batch);

// Answers from the batches that start in the newest `window_ns`, through a scratch store.
Pfleet__Reply *history_query(const History *history, const Pfleet__Query *query, int64_t window_ns,
                             Arena *arena, GError **error);
