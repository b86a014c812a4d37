// list  = item {"," item}
// item  = event | "{" event {"," event} "}" [":" modifiers]
// event = name ["/" terms "/"] [[":"] modifiers]
// name  = generic | "r" hex | PMU | sysfs event | vendor event | system ":" tracepoint
#include <linux/perf_event.h>
#include <string.h>

#include "agent/perf/event.h"
#include "agent/perf/generic_events.h"
#include "agent/perf/pmu.h"
#include "agent/perf/tracepoints.h"
#include "agent/perf/vendor_events.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

enum {
    EVENTS_MAX = 4096,
    EVENT_TEXT_MAX = 200,
};

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

static bool apply_modifiers(const char *modifiers, Event *event, GError **error)
{
    static const char levels[] = "ukh";
    unsigned precision = 0;

    for (const char *at = modifiers; *at != '\0'; at++) {
        const char *level = strchr(levels, *at);
        if (level != NULL) {
            event->levels |= 1U << (level - levels);
        } else if (*at == 'P') {
            event->precision = PRECISION_BEST;
        } else if (*at == 'p' && precision < 3) {
            event->precision = ++precision;
        } else {
            return fail(error, ERROR_USAGE,
                        "bad modifier at '%s'\nhint: the modifiers are u, k, h, p, pp, ppp and P",
                        at);
        }
    }
    return true;
}

// Applies the terms that any event takes, and collects the others, which a PMU must know.
static bool apply_terms(const char *terms, Event *event, GStrvBuilder *others, GError **error)
{
    g_auto(GStrv) items = text_split_list(terms);

    for (char **item = items; *item != NULL; item++) {
        const char *value = strchr(*item, '=') != NULL ? strchr(*item, '=') + 1 : "";
        bool valid = true;
        if (g_str_has_prefix(*item, "period=")) {
            valid = number_parse(value, 1, INT64_MAX, &event->period, error);
        } else if (g_str_has_prefix(*item, "freq=")) {
            valid = number_parse(value, 1, 1000000, &event->frequency, error);
        } else if (g_str_has_prefix(*item, "call-graph=")) {
            event->without_stacks = true;
            valid = matches("^(no|none)$", value) ||
                    fail(error, ERROR_USAGE,
                         "'%s' can only be call-graph=no\nhint: --call-graph chooses the method",
                         *item);
        } else if (**item != '\0') {
            g_strv_builder_add(others, *item);
        }
        if (!valid) {
            return false;
        }
    }
    return event->period == 0 || event->frequency == 0 ||
           fail(error, ERROR_USAGE, "period= and freq= exclude each other");
}

static bool find_plain(const char *name, const char *pmu_root, Event *event)
{
    if (matches("^r(0x)?[[:xdigit:]]{1,16}$", name)) {
        uint64_t config = g_ascii_strtoull(name + 1, NULL, 16);
        g_snprintf(event->name, sizeof event->name, "r%" G_GINT64_MODIFIER "x", config);
        event->encodings[0] = (Encoding){PERF_TYPE_RAW, {config}};
        event->encoding_count = 1;
    } else if (!generic_event_find(name, event)) {
        g_strlcpy(event->name, name, sizeof event->name);
        return pmu_find_event(pmu_root, name, event) || vendor_event_find(name, event);
    }
    pmu_spread_over_cores(pmu_root, event);
    return true;
}

static bool fail_unknown(const char *what, const char *name, GStrv known, GError **error)
{
    g_auto(GStrv) candidates = known;
    g_autofree char *suggestion = text_suggestion(name, (const char *const *)candidates);

    return fail(error, ERROR_USAGE, "unknown %s '%s'%s\nhint: `pfleet list` shows the events", what,
                name, suggestion);
}

static bool encode_on_pmu(const char *pmu, GStrv terms, const char *pmu_root, Event *event,
                          GError **error)
{
    g_autofree char *joined = g_strjoinv(",", terms);

    g_snprintf(event->name, sizeof event->name, "%s/%s/", pmu, joined);
    if (!pmu_begin(pmu_root, pmu, &event->encodings[0])) {
        // Where the CPU's own PMU is missing, as in most VMs, the event is not a typo.
        return matches("^(cpu(_core|_atom)?|armv\\d\\w+)$", pmu) ||
               fail_unknown("PMU", pmu, directory_list("%s", pmu_root), error);
    }
    event->encoding_count = 1;
    for (char **term = terms; *term != NULL; term++) {
        if (!pmu_apply_term(pmu_root, pmu, *term, &event->encodings[0], error)) {
            return false;
        }
    }
    return true;
}

static bool add_tracepoints(GArray *events, const char *glob, Event *event, GError **error)
{
    g_auto(GStrv) names = tracepoints_list(glob, error);

    if (names == NULL) {
        return false;
    }
    if (names[0] == NULL) {
        return fail_unknown("tracepoint", glob, tracepoints_list("*", NULL), error);
    }
    for (char **name = names; *name != NULL; name++) {
        tracepoint_encode(*name, event);
        g_array_append_val(events, *event);
    }
    return true;
}

// `name` is what stands before any "/": the event's name, and perhaps ":modifiers".
static bool add_named(GArray *events, const char *name, GStrv pmu_terms, const char *pmu_root,
                      Event *event, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", 3);
    const char *suffix = parts[1] != NULL ? name + strlen(parts[0]) + 1 : "";
    bool is_plain = find_plain(parts[0], pmu_root, event);
    bool is_tracepoint = !is_plain && !matches("^[ukhpP]*$", suffix);

    if (pmu_terms[0] != NULL && (is_plain || is_tracepoint)) {
        return fail(error, ERROR_USAGE,
                    "unknown term '%s'\nhint: this event takes period=, freq= and call-graph=no",
                    pmu_terms[0]);
    }
    if (is_tracepoint) {
        g_autofree char *glob = g_strconcat(parts[0], ":", parts[1], NULL);
        return apply_modifiers(parts[2] != NULL ? parts[2] : "", event, error) &&
               add_tracepoints(events, glob, event, error);
    }
    if (!is_plain && pmu_terms[0] == NULL) {
        return fail_unknown("event", parts[0], generic_event_names(), error);
    }
    if (!apply_modifiers(suffix, event, error) ||
        (!is_plain && !encode_on_pmu(name, pmu_terms, pmu_root, event, error))) {
        return false;
    }
    g_array_append_val(events, *event);
    return true;
}

static bool add_event(GArray *events, const char *text, const char *pmu_root, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 3);
    g_autoptr(GStrvBuilder) others = g_strv_builder_new();
    Event event = {0};

    if (parts[0] == NULL || parts[0][0] == '\0' || parts[0][0] == ':') {
        return fail(error, ERROR_USAGE, "an event's name is missing");
    }
    if (strlen(text) > EVENT_TEXT_MAX) {
        return fail(error, ERROR_USAGE, "an event is longer than %d bytes", EVENT_TEXT_MAX);
    }
    if (parts[1] != NULL && parts[2] == NULL) {
        return fail(error, ERROR_USAGE, "the '/' after '%s' is not closed", parts[0]);
    }
    if (parts[1] != NULL && (!apply_terms(parts[1], &event, others, error) ||
                             !apply_modifiers(parts[2] + (parts[2][0] == ':'), &event, error))) {
        return false;
    }
    g_auto(GStrv) pmu_terms = g_strv_builder_end(others);
    if (!add_named(events, parts[0], pmu_terms, pmu_root, &event, error)) {
        return false;
    }
    return events->len <= EVENTS_MAX ||
           fail(error, ERROR_USAGE, "there are more than %d events", EVENTS_MAX);
}

// Takes the text up to the next comma or brace that is not between slashes.
static char *take_piece(const char **at)
{
    const char *start = *at;

    for (bool in_terms = false; **at != '\0' && (in_terms || strchr(",{}", **at) == NULL); ++*at) {
        in_terms ^= **at == '/';
    }
    return g_strstrip(g_strndup(start, (size_t)(*at - start)));
}

static bool take_event(GArray *events, const char **at, const char *pmu_root, GError **error)
{
    g_autofree char *text = take_piece(at);

    return add_event(events, text, pmu_root, error);
}

static bool take_group(GArray *events, const char **at, const char *pmu_root, GError **error)
{
    const char *start = *at;
    size_t first = events->len;

    do {
        ++*at;
        if (!take_event(events, at, pmu_root, error)) {
            return false;
        }
    } while (**at == ',');
    if (**at != '}') {
        return fail(error, ERROR_USAGE, "the group at '%s' is not closed", start);
    }
    ++*at;
    g_autofree char *modifiers = take_piece(at);
    for (size_t i = first; i < events->len; i++) {
        Event *member = &g_array_index(events, Event, i);
        member->follows = i > first;
        if (!apply_modifiers(modifiers + (modifiers[0] == ':'), member, error)) {
            return false;
        }
    }
    return true;
}

bool events_parse(GArray *events, const char *list, const char *pmu_root, GError **error)
{
    pmu_root = pmu_root != NULL ? pmu_root : PMU_ROOT;
    for (const char *at = list;; at++) {
        at += strspn(at, " ");
        if (!(*at == '{' ? take_group : take_event)(events, &at, pmu_root, error)) {
            return false;
        }
        if (*at != ',') {
            return *at == '\0' || fail(error, ERROR_USAGE, "unexpected '%c' at '%s'", *at, at);
        }
    }
}

GStrv events_stored_names(const char *list)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (const char *at = list; *at != '\0'; at += *at != '\0') {
        g_autofree char *typed = take_piece(&at);
        g_autoptr(GArray) events = events_new();
        bool is_known = strpbrk(typed, "*?[") == NULL && add_event(events, typed, PMU_ROOT, NULL);
        g_autofree char *name = is_known ? event_full_name(&g_array_index(events, Event, 0)) : NULL;
        if (typed[0] != '\0') {
            g_strv_builder_add(names, is_known ? name : typed);
        }
    }
    return g_strv_builder_end(names);
}
