// Remembers the connected agents that can take captures, and the latest connection of each.
// For the listener's thread.
#pragma once

#include "aggregator/server/access.h"
#include "aggregator/server/pending_request.h"

typedef struct AgentRegistry AgentRegistry;

// Identifies one run of an agent, however often it reconnects. It has no padding, so it can be
// compared as bytes.
typedef struct {
    CurveKey key;
    uint64_t instance;
} AgentId;

typedef struct {
    AgentId id;
    PendingRequest pending; // only its connection is used
    char *host;
    GHashTable *labels;
    size_t size; // roughly the bytes of memory that it takes
} RegisteredAgent;

// Makes a hash table whose keys point to an AgentId. It does not free the keys.
GHashTable *agent_registry_new_table(GDestroyNotify free_value);

AgentRegistry *agent_registry_new(Access *access);
void agent_registry_free(AgentRegistry *registry);

// Adds or updates the agent that has sent a hello. When the registry is full of agents that are
// still connected, a new one is logged and left out.
void agent_registry_add(AgentRegistry *registry, const PendingRequest *pending, const char *host,
                        const Pfleet__Hello *hello);

// Returns each RegisteredAgent that matches a checked request and one of the globs `allowed`. They
// are valid until the next call of this function or of agent_registry_add().
GPtrArray *agent_registry_select(AgentRegistry *registry, const Pfleet__CaptureRequest *request,
                                 GStrv allowed);

// Returns one agent, or NULL if agent_registry_select() would leave it out.
const RegisteredAgent *agent_registry_select_one(const AgentRegistry *registry, const AgentId *id,
                                                 const Pfleet__CaptureRequest *request,
                                                 GStrv allowed);

// Sends nothing to an agent that is gone, or whose key is revoked.
void agent_registry_send(AgentRegistry *registry, const AgentId *id, Pfleet__Envelope *message);
