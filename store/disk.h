// The space that a fleet's file has: under its own limit, and on a disk that others may fill.
#pragma once

#include "store/retention.h"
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

// The rest is for a handle that has had store_set_retention(), and includes uncommitted writes.

typedef struct {
    int64_t size_max; // these three are in bytes
    int64_t used;
    int64_t spare; // what can be added before any data expires early
    int64_t last_function_id;
    int64_t last_name_id;
} StoreSpace;

StoreSpace store_space(Store *store);

// Estimates the bytes that new names have taken since then. Only those count that last as long as
// the last tier, because expiring detail early does not free them.
int64_t store_name_bytes_since(Store *store, const StoreSpace *before);

// Whether no tier has more than its reserve left; see maintenance/expiry.h.
bool store_is_down_to_reserve(Store *store, const Retention *retention, int64_t now_ns);
