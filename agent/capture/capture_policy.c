#include "agent/capture/capture_policy.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"
#include "collect/events/period.h"
#include "collect/events/pmu.h"
#include "model/capture_request.h"

// Each batch is written to a file and synced, so very short intervals would load the disk.
#define INTERVAL_LEAST_NS (100 * NS_PER_MS)

enum {
    EVENTS_MAX = 32
};

enum {
    OPTION_ALLOW = OPTION_LONG_ONLY,
    OPTION_FREQ_MAX,
    OPTION_TIME_MAX,
    OPTION_STACK_MAX,
};

CapturePolicy capture_policy_new(void)
{
    return (CapturePolicy){
        .level = ALLOW_SAMPLING,
        .frequency_max = 4000,
        .duration_max_ns = 10 * NS_PER_MINUTE,
        .stack_size_max = 32 * KIB,
    };
}

static bool set_level(CapturePolicy *policy, const char *value, GError **error)
{
    static const char *const names[] = {"none", "sampling", "tracing", NULL};

    for (size_t i = 0; names[i] != NULL; i++) {
        if (strcmp(value, names[i]) == 0) {
            policy->level = (CaptureLevel)i;
            return true;
        }
    }
    g_autofree char *suggestion = text_suggestion(value, names);
    return fail(error, ERROR_USAGE, "unknown level '%s'%s\nhint: write none, sampling or tracing",
                value, suggestion);
}

static bool set_option(void *target, int key, const char *value, GError **error)
{
    CapturePolicy *policy = target;

    switch (key) {
    case OPTION_ALLOW:
        return set_level(policy, value, error);
    case OPTION_FREQ_MAX:
        return number_parse(value, 1, 1000000, &policy->frequency_max, error);
    case OPTION_TIME_MAX:
        return duration_parse(value, &policy->duration_max_ns, error);
    default:
        return number_parse(value, 64, 65528, &policy->stack_size_max, error);
    }
}

OptionGroup capture_policy_options(CapturePolicy *policy)
{
    static const struct argp_option flags[] = {
        {"allow-capture", OPTION_ALLOW, "LEVEL", 0,
         "none; sampling (the default); or tracing, which adds tracepoints, probes and histograms"},
        {"capture-freq-max", OPTION_FREQ_MAX, "HZ", 0, "The highest rate (default: 4000)"},
        {"capture-time-max", OPTION_TIME_MAX, "DURATION", 0, "The longest --for (default: 10m)"},
        {"capture-stack-max", OPTION_STACK_MAX, "BYTES", 0,
         "The largest copy of a stack (default: 32768)"},
        {0},
    };

    return (OptionGroup){"What an operator's capture may do:", flags, set_option, policy};
}

bool capture_policy_check_tracing(const CapturePolicy *policy, const char *what, GError **error)
{
    return policy->level == ALLOW_TRACING ||
           fail(error, ERROR_DENIED,
                "%s needs tracing, and the agent allows only sampling\n"
                "hint: restart it with --allow-capture tracing",
                what);
}

static bool check_flag(const CapturePolicy *policy, const Pfleet__Flag *flag, GError **error)
{
    if (!capture_flag_is_allowed(flag->name)) {
        return fail(
            error, ERROR_DENIED,
            "the agent takes no --%s in a capture\nhint: leave it out, or upgrade the agent",
            flag->name);
    }
    if (strcmp(flag->name, "hist") == 0) {
        return capture_policy_check_tracing(policy, "a histogram", error);
    }
    bool names_events = strcmp(flag->name, "event") == 0 || strcmp(flag->name, "counter") == 0;
    return !names_events ||
           !g_regex_match_simple("(^|[\\s,{])[uk](ret)?probe:", flag->value, G_REGEX_RAW, 0) ||
           capture_policy_check_tracing(policy, "a probe", error);
}

bool capture_policy_check_request(const CapturePolicy *policy,
                                  const Pfleet__CaptureRequest *request, GError **error)
{
    if (policy->level == ALLOW_NONE) {
        return fail(error, ERROR_DENIED,
                    "the agent allows no captures\nhint: restart it with --allow-capture sampling");
    }
    if (request->duration_ns > (uint64_t)policy->duration_max_ns) {
        return fail(error, ERROR_DENIED,
                    "the agent allows captures of up to %s\n"
                    "hint: shorten --for, or raise the agent's --capture-time-max",
                    duration_format(policy->duration_max_ns).text);
    }
    for (size_t i = 0; i < request->n_flags; i++) {
        if (!check_flag(policy, request->flags[i], error)) {
            return false;
        }
    }
    return true;
}

// A probe or a breakpoint can also be written as a PMU's terms, as in kprobe/config2=ADDRESS/.
static bool is_traced(const Event *event)
{
    static const char *const pmus[] = {"breakpoint", "kprobe", "uprobe"};
    EventEncoding encoding;

    for (size_t i = 0; i < G_N_ELEMENTS(pmus); i++) {
        if (pmu_begin(PMU_ROOT, pmus[i], &encoding) && encoding.type == event->encodings[0].type) {
            return true;
        }
    }
    return event_needs_tracing(event);
}

// A clock ticks a billion times a second, and a hardware event is taken to be as fast.
static bool check_rate(const CapturePolicy *policy, const Event *event, uint64_t period,
                       uint64_t frequency, GError **error)
{
    uint64_t period_least = NS_PER_SECOND / policy->frequency_max;

    if (period != 0 && period < period_least) {
        return fail(error, ERROR_DENIED,
                    "the agent allows %s a period of %" PRIu64 " or more\n"
                    "hint: raise the period, use -F, or raise the agent's --capture-freq-max",
                    event->name, period_least);
    }
    return period != 0 || frequency <= policy->frequency_max ||
           fail(error, ERROR_DENIED,
                "the agent allows up to %" PRIu64 " Hz\n"
                "hint: lower the rate, or raise the agent's --capture-freq-max",
                policy->frequency_max);
}

// `sampling` is NULL for a counter, which is sampled only if it has a rate of its own.
static bool check_event(const CapturePolicy *policy, const Event *event, const Sampling *sampling,
                        GError **error)
{
    bool has_own_rate = event->period != 0 || event->frequency != 0;

    if (is_traced(event)) {
        return capture_policy_check_tracing(policy, event->name, error);
    }
    if (sampling == NULL && !has_own_rate) {
        return true;
    }
    uint64_t period = has_own_rate ? event->period : sampling->period;
    if (event_is_clock(event) || !event_is_software(event)) {
        return check_rate(policy, event, period,
                          has_own_rate ? event->frequency : sampling->frequency, error);
    }
    ShortText what =
        short_printf("a period below %" PRIu64 " for %.20s", period_default(event), event->name);
    return period == 0 || period >= period_default(event) ||
           capture_policy_check_tracing(policy, what.text, error);
}

static bool check_events(const CapturePolicy *policy, const GArray *events,
                         const Sampling *sampling, GError **error)
{
    for (guint i = 0; i < events->len; i++) {
        if (!check_event(policy, &g_array_index(events, Event, i), sampling, error)) {
            return false;
        }
    }
    return true;
}

bool capture_policy_check_options(const CapturePolicy *policy, const CollectorOptions *options,
                                  GError **error)
{
    const Sampling *sampling = &options->sampling;

    if (!check_events(policy, options->sampled, sampling, error) ||
        !check_events(policy, options->counted, NULL, error)) {
        return false;
    }
    if (options->sampled->len + options->counted->len > EVENTS_MAX) {
        return fail(error, ERROR_DENIED,
                    "a capture may have %d events, counters included\n"
                    "hint: ask for fewer, or run `pfleet record` on the host",
                    EVENTS_MAX);
    }
    if (options->interval_ns < INTERVAL_LEAST_NS) {
        return fail(error, ERROR_DENIED,
                    "a capture's --interval is at least %s\n"
                    "hint: lengthen it, or run `pfleet record` on the host",
                    duration_format(INTERVAL_LEAST_NS).text);
    }
    // The limit holds for every method, since a uprobe copies the stack even under fp.
    return sampling->stack_size <= policy->stack_size_max ||
           fail(error, ERROR_DENIED,
                "the agent allows copies of up to %" PRIu64 " bytes of a stack\n"
                "hint: lower --call-graph dwarf,BYTES, or raise the agent's --capture-stack-max",
                policy->stack_size_max);
}
