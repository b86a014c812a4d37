// Gives a store's data back as batches, which is how it moves into another store.
#pragma once

#include "aggregator/store/store.h"

typedef struct {
    const char *host;    // replaces every host's name, unless it is NULL
    char *const *labels; // "KEY=VALUE", added to every host's, up to a NULL; may be NULL

    // The batch lasts only as long as the call. It may be past the limits of batch_check().
    bool (*sink)(void *context, Pfleet__Batch *batch, GError **error);
    void *context;
} ReplayOptions;

// Each period comes once, from its finest stacks, in no particular order. The ids are not the
// original ones, but they are the same for a file and its copies, whatever the options and the
// release. What is older than *since_ns has no stacks left, and is passed over; that is 0 if there
// is nothing of the kind.
bool store_replay(Store *store, const ReplayOptions *options, int64_t *since_ns, GError **error);
