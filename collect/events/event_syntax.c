// list  = item {"," item}
// item  = event | "{" event {"," event} "}" [":" modifiers]
// event = name ["/" terms "/"] [[":"] modifiers] | probe ["/" terms "/"] | "kmem"
// name  = generic | "r" hex | PMU | sysfs event | vendor event | system ":" tracepoint
// probe = ("uprobe" | "uretprobe") ":" path ":" function | ("kprobe" | "kretprobe") ":" function
#include <linux/perf_event.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "collect/events/event.h"
#include "collect/events/event_terms.h"
#include "collect/events/pmu.h"
#include "collect/events/probes.h"
#include "collect/events/tracepoints.h"
#include "collect/events/vendor_events.h"

enum {
    EVENTS_MAX = 4096,
    EVENT_TEXT_MAX = 1000,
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

static bool find_plain(const char *name, const char *pmu_root, Event *event)
{
    GenericEvent generic;

    if (matches("^r(0x)?[[:xdigit:]]{1,16}$", name)) {
        uint64_t config = g_ascii_strtoull(name + 1, NULL, 16);
        g_snprintf(event->name, sizeof event->name, "r%" G_GINT64_MODIFIER "x", config);
        event->encodings[0] = (EventEncoding){PERF_TYPE_RAW, {config}};
        event->encoding_count = 1;
    } else if (generic_event_find(name, &generic)) {
        g_strlcpy(event->name, generic.name, sizeof event->name);
        event->encodings[0] = (EventEncoding){generic.type, {generic.config}};
        event->encoding_count = 1;
    } else {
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

// The name may be a tracepoint's without its system, in which case the error suggests the full
// name.
static bool fail_unknown_event(const char *name, GError **error)
{
    g_autofree char *glob = g_strconcat("*:", name, NULL);
    g_auto(GStrv) tracepoints = tracepoints_list(glob, NULL);

    if (tracepoints == NULL || tracepoints[0] == NULL) {
        return fail_unknown("event", name, generic_event_names(), error);
    }
    return fail(error, ERROR_USAGE,
                "unknown event '%s'; did you mean '%s'?\nhint: a tracepoint is SYSTEM:NAME", name,
                tracepoints[0]);
}

static bool encode_on_pmu(const char *pmu, GStrv terms, const char *pmu_root, Event *event,
                          GError **error)
{
    g_autofree char *joined = g_strjoinv(",", terms);
    g_auto(GStrv) instances = pmu_instances(pmu_root, pmu);

    g_snprintf(event->name, sizeof event->name, "%s/%s/", pmu, joined);
    if (instances[0] == NULL) {
        // Where the CPU's own PMU is missing, as in most VMs, the event is not a typo.
        return matches("^(cpu(_core|_atom)?|armv\\d\\w+)$", pmu) ||
               fail_unknown("PMU", pmu, directory_list("%s", pmu_root), error);
    }
    for (char **instance = instances; *instance != NULL; instance++) {
        if (!pmu_encode(pmu_root, *instance, (const char *const *)terms, event, error)) {
            return false;
        }
    }
    return true;
}

static bool append(GArray *events, Event *event, GError **error)
{
    if (!event_terms_find_fields(event, error)) {
        return false;
    }
    g_array_append_val(events, *event);
    return events->len <= EVENTS_MAX ||
           fail(error, ERROR_USAGE, "there are more than %d events", EVENTS_MAX);
}

static bool fail_unknown_term(const char *term, GError **error)
{
    return fail(error, ERROR_USAGE,
                "unknown term '%s'\nhint: any event takes period=, freq= and call-graph=no, and a "
                "tracepoint also weight=, leaf= and filter=",
                term);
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
        if (!append(events, event, error)) {
            return false;
        }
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
        return fail_unknown_term(pmu_terms[0], error);
    }
    if (is_tracepoint) {
        g_autofree char *glob = g_strconcat(parts[0], ":", parts[1], NULL);
        return apply_modifiers(parts[2] != NULL ? parts[2] : "", event, error) &&
               add_tracepoints(events, glob, event, error);
    }
    if (!is_plain && pmu_terms[0] == NULL) {
        return fail_unknown_event(parts[0], error);
    }
    return apply_modifiers(suffix, event, error) &&
           (is_plain || encode_on_pmu(name, pmu_terms, pmu_root, event, error)) &&
           append(events, event, error);
}

static bool starts_terms(const char *text)
{
    return text[0] == '/' && matches("^/[a-z-]+=", text);
}

// A probe's path has slashes, and its function may have those, commas and braces too.
static size_t name_span(const char *text)
{
    const char *at = text;

    if (!probe_is_named(text)) {
        while (*at != '\0' && strchr("/,{}", *at) == NULL) {
            at += text_is_escape(at) ? 2 : 1;
        }
        return (size_t)(at - text);
    }
    for (; *at != '\0' && *at != ',' && *at != '}'; at = text_skip_brackets(at) + 1) {
        bool is_past_path = text[0] == 'k' || (strchr(strchr(text, ':') + 1, ':') ?: at) < at;
        if (is_past_path && starts_terms(at)) {
            break;
        }
    }
    return (size_t)(at - text);
}

// Applies what follows an event's name: nothing, or its terms and perhaps modifiers.
static bool apply_tail(const char *name, const char *tail, Event *event, GStrvBuilder *others,
                       GError **error)
{
    if (tail[0] == '\0') {
        return true;
    }
    g_autofree char *terms = g_strndup(tail + 1, event_terms_span(tail + 1, "/"));
    const char *closer = tail + 1 + strlen(terms);

    if (*closer != '/') {
        return fail(error, ERROR_USAGE, "the '/' after '%s' is not closed", name);
    }
    return event_terms_apply(terms, event, others, error) &&
           apply_modifiers(closer + 1 + (closer[1] == ':'), event, error);
}

static bool add_probe(GArray *events, const char *name, GStrv pmu_terms, Event *event,
                      GError **error)
{
    event->levels = 0; // a probe is in one place
    return (pmu_terms[0] == NULL || fail_unknown_term(pmu_terms[0], error)) &&
           probe_parse(name, event, error) && append(events, event, error);
}

static bool add_event(GArray *events, const char *text, const char *pmu_root, GError **error)
{
    g_autoptr(GStrvBuilder) others = g_strv_builder_new();
    Event event = {0};

    if (strlen(text) > EVENT_TEXT_MAX) {
        return fail(error, ERROR_USAGE, "an event is longer than %d bytes", EVENT_TEXT_MAX);
    }
    g_autofree char *name = g_strndup(text, name_span(text));
    const char *tail = text + strlen(name);
    g_strchomp(name);
    if (name[0] == '\0' || name[0] == ':') {
        return fail(error, ERROR_USAGE, "an event's name is missing");
    }
    if (!apply_tail(name, tail, &event, others, error)) {
        return false;
    }
    g_auto(GStrv) pmu_terms = g_strv_builder_end(others);
    return probe_is_named(name) ? add_probe(events, name, pmu_terms, &event, error)
                                : add_named(events, name, pmu_terms, pmu_root, &event, error);
}

// Takes the text up to the next comma or brace that is no part of an event.
static char *take_piece(const char **at)
{
    const char *start = *at + strspn(*at, " ");

    *at = start + name_span(start);
    if (**at == '/') {
        *at += 1 + event_terms_span(*at + 1, "/");
        *at += strcspn(*at, ",{}");
    }
    return g_strstrip(g_strndup(start, (size_t)(*at - start)));
}

static bool take_list(GArray *events, const char *list, const char *pmu_root, GError **error);

static bool take_event(GArray *events, const char **at, const char *pmu_root, GError **error)
{
    g_autofree char *text = take_piece(at);

    return strcmp(text, "kmem") == 0 ? take_list(events, KMEM_EVENTS, pmu_root, error)
                                     : add_event(events, text, pmu_root, error);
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
        if (member->probe == PROBE_NONE &&
            !apply_modifiers(modifiers + (modifiers[0] == ':'), member, error)) {
            return false;
        }
    }
    return true;
}

static bool take_list(GArray *events, const char *list, const char *pmu_root, GError **error)
{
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

bool events_parse(GArray *events, const char *list, const char *pmu_root, GError **error)
{
    guint first = events->len;

    if (!take_list(events, list, pmu_root != NULL ? pmu_root : PMU_ROOT, error)) {
        return false;
    }
    g_array_index(events, Event, first).starts_list = true;
    return true;
}

GStrv events_stored_names(const char *list)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (const char *at = list; *at != '\0'; at += *at != '\0') {
        g_autofree char *typed = take_piece(&at);
        g_autoptr(GArray) events = events_new();
        bool is_known = strpbrk(typed, "*?[\\") == NULL && add_event(events, typed, PMU_ROOT, NULL);
        g_autofree char *name = is_known ? event_full_name(&g_array_index(events, Event, 0)) : NULL;
        if (strcmp(typed, "kmem") == 0) {
            g_strv_builder_add_many(names, "kmem:*" KMEM_REQUESTED "*", "kmem:*" KMEM_ALLOCATED "*",
                                    NULL);
        } else if (typed[0] != '\0') {
            g_strv_builder_add(names, is_known ? name : typed);
        }
    }
    return g_strv_builder_end(names);
}
