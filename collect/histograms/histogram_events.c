#include "collect/histograms/histogram_events.h"

#include <string.h>

#include "base/error.h"

static bool parse_event(const char *text, Event *event, GError **error)
{
    g_autoptr(GArray) events = events_new();

    if (!events_parse(events, text, NULL, error)) {
        return false;
    }
    if (events->len != 1) {
        return fail(error, ERROR_USAGE, "'%s' is %u events\nhint: name one", text, events->len);
    }
    *event = g_array_index(events, Event, 0);
    return (event_needs_tracing(event) && event->period <= 1 && event->frequency == 0) ||
           fail(error, ERROR_USAGE,
                "'%s' would not show every occurrence\n"
                "hint: name a tracepoint or a probe, without a rate",
                text);
}

static bool find_fields(HistogramEvent *input, const HistogramSpec *spec, size_t side,
                        const Event *event, GError **error)
{
    const char *value = spec->kind != HISTOGRAM_SYSCALLS ? spec->field
                        : side == EVENT_START            ? "id"
                                                         : "ret";

    for (size_t i = 0; i < spec->matched_count; i++) {
        if (!field_find(event->name, spec->matched[side == EVENT_END][i], &input->matched[i],
                        error)) {
            return false;
        }
    }
    return value == NULL || field_find(event->name, value, &input->value, error);
}

bool histogram_events_check(const HistogramSpec *spec, GArray *events, GError **error)
{
    for (size_t side = 0; spec->events[side] != NULL; side++) {
        Event event;
        if (!parse_event(spec->events[side], &event, error) ||
            !find_fields(&(HistogramEvent){0}, spec, side, &event, error)) {
            g_prefix_error(error, "cannot measure '%s': ", spec->name);
            return false;
        }
        g_array_append_val(events, event);
    }
    return true;
}

static bool open_input(HistogramEvent *input, EventSet *set, Event event, GError **error)
{
    event.period = 1;
    event.without_stacks = true;
    event.levels = event.levels ?: LEVELS_ALL; // user space alone would be an empty histogram
    input->set = set;
    input->event = event_set_add(set, &event, &(Sampling){0}, error);
    return input->event != NULL &&
           (input->event->status == PFLEET__STATUS__COUNTED ||
            fail(error, ERROR_UNSUPPORTED,
                 "%s is not supported on this machine\nhint: see `pfleet doctor`", event.name));
}

// Block requests are often issued by the kernel's workers, and complete in interrupts. An end that
// is matched by its fields can come in any task, and so can a wakeup.
static bool needs_host(const HistogramEvent *input, const HistogramSpec *spec, size_t side)
{
    return input->is_block || spec->kind == HISTOGRAM_RUNQUEUE ||
           (side == EVENT_END && spec->matched_count > 0);
}

static bool add_side(HistogramEvents *inputs, const HistogramSpec *spec, EventSet *target_set,
                     EventSet *host_set, GError **error)
{
    size_t side = inputs->count++;
    HistogramEvent *input = &inputs->items[side];
    Event event;

    if (!parse_event(spec->events[side], &event, error) ||
        !find_fields(input, spec, side, &event, error)) {
        return false;
    }
    event.wants_raw = input->value.size > 0 || spec->matched_count > 0;
    event.wants_abi = spec->kind == HISTOGRAM_SYSCALLS && side == EVENT_START;
    input->is_block = g_str_has_prefix(event.name, "block:");
    input->is_syscall =
        g_str_has_prefix(event.name, "syscalls:") || g_str_has_prefix(event.name, "raw_syscalls:");
    input->sees_other_tasks = host_set != target_set && needs_host(input, spec, side);
    if (input->sees_other_tasks && input->is_block) {
        event_set_add_notice(target_set,
                             "histograms of block events cover the whole host; see --comm");
    }
    return open_input(input, input->sees_other_tasks ? host_set : target_set, event, error);
}

static bool add_switches(HistogramEvents *inputs, EventSet *set, GError **error)
{
    static const Event switches = {
        .name = "context-switches",
        .encodings = {{PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CONTEXT_SWITCHES}}},
        .encoding_count = 1,
        .wants_switches = true,
    };

    if (!pid_namespace_is_hosts()) {
        return fail(error, ERROR_UNSUPPORTED,
                    "wakeups name threads by ids that this pid namespace cannot see\n"
                    "hint: run on the host, or in a container that shares its pid namespace");
    }
    return open_input(&inputs->items[inputs->count++], set, switches, error);
}

bool histogram_events_open(HistogramEvents *inputs, const HistogramSpec *spec, EventSet *target_set,
                           EventSet *host_set, GError **error)
{
    bool is_open = true;

    *inputs = (HistogramEvents){0};
    while (is_open && spec->events[inputs->count] != NULL) {
        is_open = add_side(inputs, spec, target_set, host_set, error);
    }
    if (!is_open ||
        (spec->kind == HISTOGRAM_RUNQUEUE && !add_switches(inputs, target_set, error))) {
        g_prefix_error(error, "cannot measure '%s': ", spec->name);
        return false;
    }
    return true;
}

// Lost ends are not counted here: each leaves a start without an end, which is counted when it is
// discarded.
uint64_t histogram_events_read_lost(HistogramEvents *inputs, const HistogramSpec *spec)
{
    HistogramEvent *input =
        &inputs->items[spec->kind == HISTOGRAM_RUNQUEUE ? EVENT_SWITCHES : EVENT_START];
    uint64_t records = event_set_read(input->set, input->event, NULL).lost;

    return spec->kind == HISTOGRAM_RUNQUEUE ? (records + 2) / 3 : records; // a switch is 3 records
}
