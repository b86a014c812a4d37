// The space that a fleet's file has: under its own limit, and on a disk that others may fill.
#pragma once

#include "store/store.h"

#define DISK_SHORT_HINT                                                                            \
    "free some space on it, or lower --max-size to give up old detail; until then batches that "   \
    "do not fit wait in the agents' spools"

typedef struct {
    int64_t size;
    int64_t free;
} DiskSpace;

// Of the file system that holds `path`, in bytes. One that does not tell is taken to be vast.
DiskSpace disk_space(const char *path);

// Whether so little is free that a database with this limit must not grow. The rest is kept for
// its log, without which it could not even expire data.
static inline bool disk_is_short(int64_t free_bytes, int64_t size_max)
{
    return free_bytes < MIN(size_max / 8, (int64_t)(128 * MIB));
}

typedef struct {
    int64_t size_max;
    int64_t used;
    int64_t spare; // what can be added before any data expires early
} StoreSpace;

// In bytes, uncommitted writes included. It is for a handle that has had store_set_retention().
StoreSpace store_space(Store *store);
