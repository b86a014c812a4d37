// Keeps one key or host from filling a store that has a size limit, which would make the other
// hosts' data expire early. Not thread-safe. Times are monotonic.
//
// Each key and each host may add data at twice its usual rate. What it adds beyond that is its
// excess, which must fit in a small part of the space that is still spare.
#pragma once

#include "store/disk.h"

typedef struct GrowthLimit GrowthLimit;

typedef struct {
    const char *key; // its name
    const char *host;
    bool is_trusted; // it is never held back, but its data is protected as any other's
} Sender;

// `stored_hosts` are the names of those that have data already.
GrowthLimit *growth_limit_new(const GPtrArray *stored_hosts);
void growth_limit_free(GrowthLimit *limit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GrowthLimit, growth_limit_free)

// Whether the sender may add about so many bytes now. Fails with ERROR_DENIED if they must wait.
bool growth_limit_check(GrowthLimit *limit, Sender sender, int64_t bytes, StoreSpace space,
                        int64_t now_ns, GError **error);

// Counts what a sender has really added, after its check.
void growth_limit_charge(GrowthLimit *limit, Sender sender, int64_t bytes);
