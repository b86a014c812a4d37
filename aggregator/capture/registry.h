// The agents that have said hello and take captures, and the connection on which each did last.
// For the listener's thread.
#pragma once

#include "aggregator/server/access.h"
#include "aggregator/server/pending_request.h"

typedef struct Registry Registry;

// One run of an agent, through all its connections. No padding, so it can be compared as bytes.
typedef struct {
    CurveKey key;
    uint64_t instance;
} AgentId;

typedef struct {
    AgentId id;
    PendingRequest pending;
    char *host;
    GHashTable *labels;
    size_t size; // of all this, roughly
} Agent;

// A table whose keys point to an AgentId, and are not freed.
GHashTable *agent_table_new(GDestroyNotify free_value);

Registry *registry_new(Access *access);
void registry_free(Registry *registry);

// When the registry is full of agents that are still connected, a new one is logged and left out.
void registry_enrol(Registry *registry, const PendingRequest *pending, const char *host,
                    const Pfleet__Hello *hello);

// Each Agent that matches a checked request and one of the globs `allowed`. They last until the
// next call that changes the registry: this one, or registry_enrol().
GPtrArray *registry_select(Registry *registry, const Pfleet__CaptureRequest *request,
                           GStrv allowed);

// The same for one agent; NULL if it would not be among them.
const Agent *registry_select_one(const Registry *registry, const AgentId *id,
                                 const Pfleet__CaptureRequest *request, GStrv allowed);

// Sends nothing to an agent that is gone, or whose key is revoked.
void registry_send(Registry *registry, const AgentId *id, Pfleet__Envelope *message);
