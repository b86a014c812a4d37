#include "aggregator/capture/agent_registry.h"

#include <xxhash.h>

#include "aggregator/server/rate_limited_log.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/batch_check.h"

#define REGISTRY_SIZE_MAX (64 * MIB)
#define SWEEP_SIZE_LEAST MIB

enum {
    LABEL_OVERHEAD = 64
};

struct AgentRegistry {
    Access *access;
    GHashTable *agents;
    size_t size;
    size_t sweep_size; // at which to look for agents that are gone
    int64_t swept_ns;
};

static guint hash_id(const void *id)
{
    return (guint)XXH3_64bits(id, sizeof(AgentId));
}

static gboolean is_same_id(const void *id, const void *other)
{
    return memcmp(id, other, sizeof(AgentId)) == 0;
}

GHashTable *agent_registry_new_table(GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_id, is_same_id, NULL, free_value);
}

static RegisteredAgent *agent_new(const PendingRequest *pending, const char *host,
                                  const Pfleet__Hello *hello)
{
    RegisteredAgent *agent = g_new(RegisteredAgent, 1);

    *agent = (RegisteredAgent){
        .id = {pending->peer.key, hello->instance},
        .pending = {pending->listener, pending->peer},
        .host = g_strdup(host),
        .labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .size = 2 * sizeof(RegisteredAgent) + strlen(host),
    };
    for (size_t i = 0; i < MIN(hello->n_labels, BATCH_LABELS_MAX); i++) {
        const Pfleet__Label *label = hello->labels[i];
        char *key = text_from_bytes(label->key, strnlen(label->key, BATCH_HOST_NAME_MAX));
        char *value = text_from_bytes(label->value, strnlen(label->value, BATCH_HOST_NAME_MAX));
        agent->size += strlen(key) + strlen(value) + LABEL_OVERHEAD;
        g_hash_table_replace(agent->labels, key, value);
    }
    return agent;
}

static void agent_free(void *pointer)
{
    RegisteredAgent *agent = pointer;

    g_hash_table_unref(agent->labels);
    g_free(agent->host);
    g_free(agent);
}

AgentRegistry *agent_registry_new(Access *access)
{
    AgentRegistry registry = {access, agent_registry_new_table(agent_free),
                              .sweep_size = SWEEP_SIZE_LEAST};

    return g_memdup2(&registry, sizeof registry);
}

void agent_registry_free(AgentRegistry *registry)
{
    g_hash_table_unref(registry->agents);
    g_free(registry);
}

// ZeroMQ reports a closed connection only when something is sent to it.
static gboolean forget_if_gone(void *id, void *value, void *context)
{
    AgentRegistry *registry = context;
    const RegisteredAgent *agent = value;
    bool is_gone = !pending_request_progress(&agent->pending, 0);

    registry->size -= is_gone ? agent->size : 0;
    return is_gone;
}

// Looking for agents that are gone costs a message to each. To keep a hello cheap, it is done only
// when the registry has doubled or is full, and at most every 10 seconds.
static void sweep_if_due(AgentRegistry *registry)
{
    int64_t now_ns = clock_monotonic_ns();

    if (registry->size >= registry->sweep_size &&
        now_ns - registry->swept_ns >= 10 * NS_PER_SECOND) {
        g_hash_table_foreach_remove(registry->agents, forget_if_gone, registry);
        registry->sweep_size = CLAMP(2 * registry->size, SWEEP_SIZE_LEAST, REGISTRY_SIZE_MAX);
        registry->swept_ns = now_ns;
    }
}

void agent_registry_add(AgentRegistry *registry, const PendingRequest *pending, const char *host,
                        const Pfleet__Hello *hello)
{
    sweep_if_due(registry);
    RegisteredAgent *agent = agent_new(pending, host, hello);
    const RegisteredAgent *earlier = g_hash_table_lookup(registry->agents, &agent->id);
    size_t others_size = registry->size - (earlier != NULL ? earlier->size : 0);

    if (others_size >= REGISTRY_SIZE_MAX) {
        rate_limited_log("captures will not reach %s: the list of connected agents is full", host);
        agent_free(agent);
        return;
    }
    registry->size = others_size + agent->size;
    g_hash_table_replace(registry->agents, &agent->id, agent);
}

static bool is_selected(const RegisteredAgent *agent, const Pfleet__CaptureRequest *request,
                        GStrv allowed)
{
    for (size_t i = 0; i < request->n_selectors; i++) {
        const Pfleet__Selector *selector = request->selectors[i];
        const char *dot = strchr(selector->key, '.');
        const char *value = dot != NULL ? g_hash_table_lookup(agent->labels, dot + 1) : agent->host;
        if (!text_matches_any(selector->globs, selector->n_globs, value != NULL ? value : "")) {
            return false;
        }
    }
    return text_matches_any(allowed, g_strv_length(allowed), agent->host);
}

const RegisteredAgent *agent_registry_select_one(const AgentRegistry *registry, const AgentId *id,
                                                 const Pfleet__CaptureRequest *request,
                                                 GStrv allowed)
{
    const RegisteredAgent *agent = g_hash_table_lookup(registry->agents, id);

    return agent != NULL && is_selected(agent, request, allowed) ? agent : NULL;
}

GPtrArray *agent_registry_select(AgentRegistry *registry, const Pfleet__CaptureRequest *request,
                                 GStrv allowed)
{
    GPtrArray *selected = g_ptr_array_new();
    GHashTableIter iterator;
    RegisteredAgent *agent = NULL;

    g_hash_table_iter_init(&iterator, registry->agents);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&agent)) {
        if (!is_selected(agent, request, allowed)) {
            continue;
        }
        if (forget_if_gone(NULL, agent, registry)) {
            g_hash_table_iter_remove(&iterator);
        } else {
            g_ptr_array_add(selected, agent);
        }
    }
    return selected;
}

void agent_registry_send(AgentRegistry *registry, const AgentId *id, Pfleet__Envelope *message)
{
    const RegisteredAgent *agent = g_hash_table_lookup(registry->agents, id);

    if (agent != NULL && access_find(registry->access, &id->key, NULL) != NULL) {
        pending_request_answer(&agent->pending, message);
    }
}
