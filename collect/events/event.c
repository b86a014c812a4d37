#include "collect/events/event.h"

#include <linux/perf_event.h>
#include <string.h>

GArray *events_new(void)
{
    return g_array_new(false, true, sizeof(Event));
}

static void append_term(GString *terms, const char *key, const char *value)
{
    if (value[0] != '\0') {
        g_string_append_printf(terms, "%s%s=%s", terms->len > 0 ? "," : "", key, value);
    }
}

char *event_full_name(const Event *event)
{
    g_autoptr(GString) terms = g_string_new(NULL);

    append_term(terms, "weight", event->weight.name);
    append_term(terms, "leaf", event->leaf.name);
    append_term(terms, "filter", event->filter);
    g_autofree char *name =
        terms->len > 0 ? g_strdup_printf("%s/%s/", event->name, terms->str) : g_strdup(event->name);
    return event_name_with_levels(name, event->levels);
}

// A tracepoint's format gives no units, and names do not tell: a "len" is as often in blocks as in
// bytes. So only these known fields get a unit.
const char *event_field_unit(const Event *event, const char *field)
{
    static const char *const known[][2] = {
        {" .*bytes", "bytes"},
        {"^(net|syscalls):.* (len|size)$", "bytes"},
        {"^syscalls:sys_(enter|exit)_(p?(read|write)(64|v2?)?|send(to|msg|file64)|recv(from|msg)) "
         "(count|ret)$",
         "bytes"},
        {"^sched:sched_stat_runtime runtime$", "ns"},
    };
    g_autofree char *subject = g_strconcat(event->name, " ", field, NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (g_regex_match_simple(known[i][0], subject, G_REGEX_RAW, 0)) {
            return known[i][1];
        }
    }
    return g_intern_string(field);
}

const char *event_unit(const Event *event)
{
    if (event->weight.name[0] != '\0') {
        return event_field_unit(event, event->weight.name);
    }
    if (event->unit.kept != NULL) {
        return event->unit.kept;
    }
    return event_is_clock(event) || event_is(event, "off-cpu") ? "ns" : "count";
}

bool event_is_tracepoint(const Event *event)
{
    return event->encodings[0].type == PERF_TYPE_TRACEPOINT;
}

bool event_is_user_probe(const Event *event)
{
    return event->probe == PROBE_USER || event->probe == PROBE_USER_RETURN;
}

bool event_is_clock(const Event *event)
{
    const EventEncoding *encoding = &event->encodings[0];

    return encoding->type == PERF_TYPE_SOFTWARE && encoding->config[0] <= PERF_COUNT_SW_TASK_CLOCK;
}

bool event_is_software(const Event *event)
{
    return event->encodings[0].type == PERF_TYPE_SOFTWARE || event_needs_tracing(event);
}

bool event_is_kernel_only(const Event *event)
{
    return event_is(event, "context-switches") || event_is(event, "cpu-migrations") ||
           event_is(event, "cgroup-switches") || event_is(event, "off-cpu") ||
           (event_is_tracepoint(event) && !g_str_has_prefix(event->name, "syscalls:"));
}

bool event_needs_tracing(const Event *event)
{
    return event_is_tracepoint(event) || event->probe != PROBE_NONE;
}

bool events_have_probe(const GArray *events)
{
    for (guint i = 0; i < events->len; i++) {
        if (g_array_index(events, Event, i).probe != PROBE_NONE) {
            return true;
        }
    }
    return false;
}

bool event_is(const Event *event, const char *name)
{
    return strcmp(event->name, name) == 0;
}
