// Gives a store's data back as batches, which is how it moves into another store.
#pragma once

#include "store/store.h"

typedef struct {
    const char *host;    // replaces every host's name, unless it is NULL
    char *const *labels; // "KEY=VALUE", added to every host's, up to a NULL; may be NULL

    // Fills in what the destination makes of each batch, before any of that time is sent. It may
    // change the outlines. Batches that overlap are left out; those that are stored are still sent,
    // since they may have further parts. If it is NULL, all are new.
    bool (*check)(void *context, Pfleet__ImportCheck *check, Pfleet__Verdict *verdicts,
                  GError **error);

    // The batch lasts only as long as the call. It may be past the limits of batch_check().
    bool (*sink)(void *context, Pfleet__Batch *batch, GError **error);
    void *context;
} ReplayOptions;

// Each period comes once, from its finest stacks, the oldest hour first. A batch keeps its id.
// What is rolled up, or of format 1, gets one that is the same for a file and its copies. What is
// older than *since_ns has no stacks left, and is passed over; that is 0 if there is nothing of the
// kind.
bool store_replay(Store *store, const ReplayOptions *options, int64_t *since_ns, GError **error);
