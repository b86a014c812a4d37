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

// Sends each period once, in the most detail that is left of it, starting with the oldest hour. A
// batch keeps its id. Data that is rolled up, or of format 1, gets an id that is the same for a
// file and its copies. Data that has no stacks left is skipped, and *since_ns is set to where it
// ends, or to 0 if there is none.
bool store_replay(Store *store, const ReplayOptions *options, int64_t *since_ns, GError **error);
