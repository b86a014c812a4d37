#include "model/histogram_spec.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define GRAMMAR_HINT                                                                               \
    "\nhint: write 'EVENT field=F', 'START -> END [on=F[=G],...]', block-latency, "                \
    "runqueue-latency or syscall-latency"

static const struct {
    const char *name;
    HistogramKind kind;
    const char *meaning;
    const char *withdrawal;
} presets[] = {
    {"block-latency", HISTOGRAM_PAIR,
     "block:block_rq_issue -> block:block_rq_complete on=dev,sector",
     "block:block_rq_requeue"}, // a busy driver hands a request back, and it is issued again
    {"runqueue-latency", HISTOGRAM_RUNQUEUE, // either event starts a wait, and a switch ends it
     "sched:sched_wakeup -> sched:sched_wakeup_new on=pid"},
    {SYSCALL_LATENCY, HISTOGRAM_SYSCALLS, "raw_syscalls:sys_enter -> raw_syscalls:sys_exit"},
};

void histogram_spec_free(HistogramSpec *spec)
{
    for (char **event = spec->events; *event != NULL; event++) {
        g_free(*event);
    }
    for (size_t i = 0; i < spec->matched_count; i++) {
        g_free(spec->matched[0][i]);
        g_free(spec->matched[1][i]);
    }
    g_free(spec->field);
    g_free(spec->name);
    g_free(spec);
}

// Ends the text before its last `marker`, and gives what followed that; NULL if there is none.
static char *cut(char *text, const char *marker)
{
    char *at = g_strrstr(text, marker);

    if (at == NULL) {
        return NULL;
    }
    *at = '\0';
    return g_strstrip(at + strlen(marker));
}

static bool check_field(const char *name, GError **error)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");

    return (length > 0 && name[length] == '\0') ||
           fail(error, ERROR_USAGE, "'%s' is not the name of a field" GRAMMAR_HINT, name);
}

static bool read_matches(HistogramSpec *spec, const char *list, GString *name, GError **error)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);

    if (items[0] == NULL || g_strv_length(items) > MATCHED_FIELDS_MAX) {
        return fail(error, ERROR_USAGE, "on= takes 1 to %d fields" GRAMMAR_HINT,
                    MATCHED_FIELDS_MAX);
    }
    for (char **item = items; *item != NULL; item++) {
        const char *other = cut(*item, "=");
        const char *field = g_strstrip(*item);
        if (!check_field(field, error) || !check_field(other ?: field, error)) {
            return false;
        }
        g_string_append_printf(name, "%s%s", item == items ? " on=" : ",", field);
        if (other != NULL && strcmp(other, field) != 0) {
            g_string_append_printf(name, "=%s", other);
        }
        spec->matched[0][spec->matched_count] = g_strdup(field);
        spec->matched[1][spec->matched_count++] = g_strdup(other ?: field);
    }
    return true;
}

static bool read_pair(HistogramSpec *spec, char *text, GString *name, GError **error)
{
    const char *matches = cut(text, " on=");
    const char *end = cut(text, " -> ") ?: cut(text, "->"); // a C++ name may hold an arrow
    const char *start = g_strstrip(text);

    if (end == NULL || *start == '\0' || *end == '\0' || strstr(start, " -> ") != NULL) {
        return fail(error, ERROR_USAGE, "a pair needs two events" GRAMMAR_HINT);
    }
    if (strcmp(start, end) == 0) {
        return fail(error, ERROR_USAGE, "a pair needs two different events" GRAMMAR_HINT);
    }
    spec->kind = HISTOGRAM_PAIR;
    spec->events[0] = g_strdup(start);
    spec->events[1] = g_strdup(end);
    g_string_printf(name, "%s -> %s", start, end);
    return matches == NULL || read_matches(spec, matches, name, error);
}

static bool fail_unknown(const char *text, GError **error)
{
    const char *names[G_N_ELEMENTS(presets) + 1] = {NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        names[i] = presets[i].name;
    }
    g_autofree char *suggestion = text_suggestion(text, names);
    return fail(error, ERROR_USAGE, "'%s' is no histogram%s" GRAMMAR_HINT, text, suggestion);
}

static bool read_spec(HistogramSpec *spec, const char *whole, GString *name, GError **error)
{
    g_autofree char *text = g_strdup(whole);
    const char *field = cut(text, " field=");
    bool has_arrow = strstr(text, "->") != NULL;

    if (field == NULL) {
        return has_arrow ? read_pair(spec, text, name, error) : fail_unknown(whole, error);
    }
    if (has_arrow) {
        return fail(error, ERROR_USAGE, "a pair measures time, and takes no field=" GRAMMAR_HINT);
    }
    spec->events[0] = g_strdup(g_strstrip(text));
    spec->field = g_strdup(field);
    g_string_printf(name, "%s field=%s", spec->events[0], field);
    return check_field(field, error);
}

HistogramSpec *histogram_spec_parse(const char *text, GError **error)
{
    if (strlen(text) > HISTOGRAM_SPEC_MAX) {
        error_set(error, ERROR_USAGE, "a histogram's SPEC has at most %d bytes",
                  HISTOGRAM_SPEC_MAX);
        return NULL;
    }
    g_autoptr(HistogramSpec) spec = g_new0(HistogramSpec, 1);
    g_autoptr(GString) name = g_string_new(NULL);
    g_autofree char *trimmed = g_strstrip(g_strdup(text));

    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        if (strcmp(trimmed, presets[i].name) == 0) {
            read_spec(spec, presets[i].meaning, name, NULL);
            spec->kind = presets[i].kind;
            spec->events[2] = g_strdup(presets[i].withdrawal);
            spec->name = g_steal_pointer(&trimmed);
            return g_steal_pointer(&spec);
        }
    }
    if (!read_spec(spec, trimmed, name, error)) {
        return NULL;
    }
    spec->name = g_strdup(name->str);
    return g_steal_pointer(&spec);
}
