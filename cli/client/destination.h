// Where an import goes: a file or an aggregator.
#pragma once

#include "client/remote.h"
#include "formats/import/import.h"
#include "store/store.h"

typedef struct {
    const char *path; // unless there is a key
    const char *key;
    const char *server;

    Store *store; // either this, or the next
    Remote *remote;
    uint64_t batches_sent;
    GError *refusal;   // set if an aggregator took only some of a database's batches
    bool cannot_check; // the aggregator is too old to find overlaps
} Destination;

void destination_clear(Destination *destination);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Destination, destination_clear)

// Finds out early what will not work, since a pipe cannot be read again. Creates nothing.
bool destination_prepare(Destination *destination, GError **error);

// Stores all that the import has read.
bool destination_deliver(Destination *destination, Import *import, GError **error);
