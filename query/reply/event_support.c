#include "query/reply/event_support.h"

#include <string.h>

#include "base/text.h"

const char *const support_kind_names[] = {"counted_hosts", "sampled_hosts", "unsupported_hosts"};

static void free_support(void *pointer)
{
    EventSupport *support = pointer;

    for (size_t kind = 0; kind < SUPPORT_KIND_COUNT; kind++) {
        g_ptr_array_unref(support->hosts[kind]);
    }
    g_free(support);
}

static void add_host(GTree *by_event, char *event, SupportKind kind, char *host)
{
    EventSupport *support = g_tree_lookup(by_event, event);

    if (support == NULL) {
        support = g_new(EventSupport, 1);
        support->event = event;
        for (size_t i = 0; i < SUPPORT_KIND_COUNT; i++) {
            support->hosts[i] = g_ptr_array_new();
        }
        g_tree_insert(by_event, event, support);
    }
    g_ptr_array_add(support->hosts[kind], host);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static GTree *gather_support(const Pfleet__Reply *reply, const char *glob)
{
    GTree *by_event = g_tree_new(compare_names);

    for (size_t i = 0; i < reply->n_counters; i++) {
        const Pfleet__CounterTable *table = reply->counters[i];
        for (size_t j = 0;
             j < table->n_rows && !table->estimated && text_matches(glob, table->event); j++) {
            bool is_supported = table->rows[j]->status != PFLEET__STATUS__NOT_SUPPORTED;
            add_host(by_event, table->event, is_supported ? SUPPORT_COUNTED : SUPPORT_MISSING,
                     table->rows[j]->cells[0]);
        }
    }
    for (size_t i = 0; i < reply->n_profiles; i++) {
        const Pfleet__Profile *profile = reply->profiles[i];
        for (size_t j = 0; j < profile->n_rows && text_matches(glob, profile->event); j++) {
            add_host(by_event, profile->event, SUPPORT_SAMPLED, profile->rows[j]->cells[0]);
        }
    }
    return by_event;
}

GPtrArray *event_support_list(const Pfleet__Reply *reply, const char *glob, uint32_t top)
{
    g_autoptr(GTree) by_event = gather_support(reply, glob);
    GPtrArray *events = g_ptr_array_new_with_free_func(free_support);

    for (GTreeNode *node = g_tree_node_first(by_event); node; node = g_tree_node_next(node)) {
        g_ptr_array_add(events, g_tree_node_value(node));
    }
    if (top != 0 && top < events->len) {
        g_ptr_array_set_size(events, (int)top);
    }
    return events;
}
