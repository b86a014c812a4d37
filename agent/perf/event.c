#include "agent/perf/event.h"

#include <linux/perf_event.h>
#include <string.h>

GArray *events_new(void)
{
    return g_array_new(false, true, sizeof(Event));
}

char *event_full_name(const Event *event)
{
    unsigned levels = event->levels;

    if (levels == 0 || levels == LEVELS_ALL) {
        return g_strdup(event->name);
    }
    return g_strconcat(event->name, g_str_has_suffix(event->name, "/") ? "" : ":",
                       levels & LEVEL_USER ? "u" : "", levels & LEVEL_KERNEL ? "k" : "",
                       levels & LEVEL_HYPERVISOR ? "h" : "", NULL);
}

const char *event_unit(const Event *event)
{
    return event_is_clock(event) || event_is(event, "off-cpu") ? "ns" : "count";
}

bool event_is_clock(const Event *event)
{
    const Encoding *encoding = &event->encodings[0];

    return encoding->type == PERF_TYPE_SOFTWARE && encoding->config[0] <= PERF_COUNT_SW_TASK_CLOCK;
}

bool event_is_software(const Event *event)
{
    uint32_t type = event->encodings[0].type;

    return type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT;
}

bool event_is_kernel_only(const Event *event)
{
    bool is_tracepoint = event->encodings[0].type == PERF_TYPE_TRACEPOINT;

    return event_is(event, "context-switches") || event_is(event, "cpu-migrations") ||
           event_is(event, "cgroup-switches") || event_is(event, "off-cpu") ||
           (is_tracepoint && !g_str_has_prefix(event->name, "syscalls:"));
}

bool event_needs_tracing(const Event *event)
{
    return event->encodings[0].type == PERF_TYPE_TRACEPOINT;
}

bool event_is(const Event *event, const char *name)
{
    return strcmp(event->name, name) == 0;
}
