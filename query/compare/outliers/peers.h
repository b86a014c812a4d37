// Finds which hosts should be alike, and what tells a host from its peers besides its profile.
#pragma once

#include "model/message.h"

// A smaller group has no reliable median, and is not judged.
#define PEER_GROUP_MIN 4

// The keys of the inventory, which is a table of what each host is and what it runs. They end with
// NULL.
extern const char *const peers_inventory_keys[];

typedef struct Peers Peers;

typedef struct {
    const char *name; // "service=shop", "web*", "exe=postgres", or "the selection"
    GArray *hosts;    // of uint32_t: indices of the hosts that peers_new() was given
} PeerGroup;

// Unless `as_one` makes a single group, hosts go together by their service label, or else by their
// names without digits, or, if those say nothing, by the program that they mostly run. A host that
// the inventory lacks has no group. The arguments must outlive the result.
Peers *peers_new(const Pfleet__Profile *inventory, char *const *hosts, size_t host_count,
                 bool as_one);
void peers_free(Peers *peers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Peers, peers_free)

// Of PeerGroup, sorted by name.
const GPtrArray *peers_groups(const Peers *peers);

// Adds the kernel, CPU model and builds in which the host differs from most of its group.
void peers_add_differences(const Peers *peers, const PeerGroup *group, uint32_t host,
                           Pfleet__Outlier *outlier, Arena *arena);
