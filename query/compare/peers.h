// Which hosts should be alike, and what else than their profiles tells them apart.
#pragma once

#include "model/message.h"

// The keys of the table that peers_new() reads.
#define PEERS_KEYS "host,label.service,kernel,cpu_model,exe,build_id,unit"

// A smaller group has no usual host.
#define OUTLIER_GROUP_MIN 4

typedef struct Peers Peers;

typedef struct {
    const char *name; // "service=shop", "web*", "exe=postgres", or "the selection"
    GArray *hosts;    // of uint32_t: indices of the hosts that peers_new() was given
} PeerGroup;

typedef struct {
    const char *key; // "kernel", "cpu_model" or "build_id"
    const char *exe; // of a build id; else ""
    const char *value;
    const char *peer_value; // that of most of the group's hosts that have any
} Difference;

// `facts` is a table by PEERS_KEYS; the hosts that it lacks have no group. Without `as_one`, hosts
// go together by their service label, or else by their names without digits, or, if those say
// nothing, by the program that they mostly run. The arguments must outlive the result.
Peers *peers_new(const Pfleet__Profile *facts, char *const *hosts, size_t host_count, bool as_one);
void peers_free(Peers *peers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Peers, peers_free)

// Of PeerGroup, by name.
const GPtrArray *peers_groups(const Peers *peers);

// A new array of Difference, whose text lasts as long as the facts.
GArray *peers_differences(const Peers *peers, const PeerGroup *group, uint32_t host);
