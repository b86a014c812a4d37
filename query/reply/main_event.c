#include "query/reply/main_event.h"

#include "model/event_name.h"

bool event_is_cpu_time(const char *name)
{
    static const char *const names[] = {
        "cpu-clock",        "task-clock", "cpu",         "cycles",
        "cpu-cycles",       "ref-cycles", "cpu/cycles/", "cpu_core/cycles/",
        "cpu_atom/cycles/", NULL,
    };
    g_autofree char *plain = g_strndup(name, (size_t)(event_name_modifiers(name) - name));

    return g_strv_contains(names, plain);
}

bool main_event_is_preferred(const Pfleet__Query *query, const char *name)
{
    return query->n_events == 0 && event_is_cpu_time(name);
}

size_t main_event_index(const Pfleet__Reply *reply, const Pfleet__Query *query)
{
    for (size_t i = 0; i < reply->n_profiles; i++) {
        if (main_event_is_preferred(query, reply->profiles[i]->event)) {
            return i;
        }
    }
    return 0;
}
