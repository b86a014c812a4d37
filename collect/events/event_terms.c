#include "collect/events/event_terms.h"

#include <string.h>

#include "base/error.h"
#include "base/units.h"

size_t event_terms_span(const char *text, const char *stops)
{
    const char *at = text;

    for (; *at != '\0' && strchr(stops, *at) == NULL; at++) {
        const char *closer =
            strchr("\"'{", *at) != NULL ? strchr(at + 1, *at == '{' ? '}' : *at) : NULL;
        at = closer != NULL ? closer : at;
    }
    return (size_t)(at - text);
}

// A filter with unbalanced parentheses could escape from those that join it to other filters.
static bool is_balanced(const char *text)
{
    int depth = 0;

    while (depth >= 0 && *(text += event_terms_span(text, "()")) != '\0') {
        depth += *text++ == '(' ? 1 : -1;
    }
    return depth == 0;
}

static bool add_filter(Event *event, const char *expression, GError **error)
{
    g_autofree char *own = g_strstrip(g_strdup(expression));
    g_autofree char *whole = event->filter[0] != '\0'
                                 ? g_strdup_printf("(%s) && (%s)", event->filter, own)
                                 : g_strdup(own);
    g_autofree char *closed = g_strconcat(whole, "/\"'}", NULL);

    if (!is_balanced(own)) {
        return fail(error, ERROR_USAGE,
                    "the parentheses of '%s' do not match\nhint: close each one after it opens",
                    own);
    }
    // The filter becomes a term of the event's name, which must parse again.
    if (own[0] == '\0' || event_terms_span(closed, ",/") != strlen(whole)) {
        return fail(error, ERROR_USAGE,
                    "'%s' is not a filter\nhint: compare fields, and put text in quotes: "
                    "'fd == 1 && comm ~ \"nginx*\"'",
                    own);
    }
    return g_strlcpy(event->filter, whole, sizeof event->filter) < sizeof event->filter ||
           fail(error, ERROR_USAGE, "a filter is longer than %zu bytes", sizeof event->filter - 1);
}

static bool name_field(FieldTerm *term, const char *name, GError **error)
{
    return (name[0] != '\0' &&
            g_strlcpy(term->name, name, sizeof term->name) < sizeof term->name) ||
           fail(error, ERROR_USAGE, "'%s' is not a field's name", name);
}

static bool apply_term(const char *term, Event *event, GStrvBuilder *others, GError **error)
{
    const char *value = strchr(term, '=') != NULL ? strchr(term, '=') + 1 : "";

    if (g_str_has_prefix(term, "period=")) {
        return number_parse(value, 1, INT64_MAX, &event->period, error);
    }
    if (g_str_has_prefix(term, "freq=")) {
        return number_parse(value, 1, 1000000, &event->frequency, error);
    }
    if (g_str_has_prefix(term, "call-graph=")) {
        event->without_stacks = true;
        return strcmp(value, "no") == 0 || strcmp(value, "none") == 0 ||
               fail(error, ERROR_USAGE,
                    "'%s' can only be call-graph=no\nhint: --call-graph chooses the method", term);
    }
    if (g_str_has_prefix(term, "weight=")) {
        return name_field(&event->weight, value, error);
    }
    if (g_str_has_prefix(term, "leaf=")) {
        event->without_stacks = true;
        return name_field(&event->leaf, value, error);
    }
    if (g_str_has_prefix(term, "filter=")) {
        return add_filter(event, value, error);
    }
    if (term[0] != '\0') {
        g_strv_builder_add(others, term);
    }
    return true;
}

bool event_terms_apply(const char *terms, Event *event, GStrvBuilder *others, GError **error)
{
    for (const char *at = terms; *at != '\0'; at += *at == ',') {
        size_t length = event_terms_span(at, ",");
        g_autofree char *term = g_strstrip(g_strndup(at, length));
        if (!apply_term(term, event, others, error)) {
            return false;
        }
        at += length;
    }
    return event->period == 0 || event->frequency == 0 ||
           fail(error, ERROR_USAGE, "period= and freq= exclude each other");
}

static bool find_field(Event *event, FieldTerm *term, GError **error)
{
    event->wants_raw |= term->name[0] != '\0';
    return term->name[0] == '\0' || field_find(event->name, term->name, &term->field, error);
}

bool event_terms_find_fields(Event *event, GError **error)
{
    if (event->filter[0] != '\0' && !event_is_tracepoint(event)) {
        return fail(error, ERROR_USAGE,
                    "%s cannot be filtered\nhint: only tracepoints can; give them an -e of their "
                    "own, followed by --filter",
                    event->name);
    }
    return find_field(event, &event->weight, error) && find_field(event, &event->leaf, error);
}

bool events_filter(GArray *events, const char *expression, GError **error)
{
    if (events->len == 0) {
        return fail(error, ERROR_USAGE,
                    "there is no event before it\nhint: write -e TRACEPOINT --filter EXPRESSION");
    }
    for (guint i = events->len; i-- > 0;) {
        Event *event = &g_array_index(events, Event, i);
        if (!add_filter(event, expression, error) || !event_terms_find_fields(event, error)) {
            return false;
        }
        if (event->starts_list) {
            break;
        }
    }
    return true;
}
