#include "http/api.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define HOST_SELECTORS "since", "until", "host", "label", "kernel", "cpu-model"
#define SELECTORS                                                                                  \
    HOST_SELECTORS, "event", "capture", "comm", "pid", "tid", "exe", "build-id", "cgroup",         \
        "container", "unit", "dso", "sym", "srcline", "srcfile", "focus", "focus-dso"
#define SETTINGS                                                                                   \
    "at", "window", "sort", "bucket", "top", "percent-limit", "callers", "callees", "root",        \
        "max-stacks"
#define SWITCHES "children", "no-children", "reverse"

// argp takes any unique start of a flag, so no name here may be the start of one that is not.
static const char *const verbs[] = {"report", "stat", "hosts", "diff", "outliers", "flame", NULL};
static const char *const host_selectors[] = {HOST_SELECTORS, NULL};
static const char *const selectors[] = {SELECTORS, NULL};
static const char *const switches[] = {SWITCHES, NULL};
static const char *const every_flag[] = {SELECTORS, SETTINGS, SWITCHES, NULL};

bool api_has_verb(const char *verb)
{
    return g_strv_contains(verbs, verb);
}

static bool check_name(const char *name, const char *const *allowed, GError **error)
{
    bool is_twin = allowed == every_flag && g_str_has_prefix(name, "base-") &&
                   g_strv_contains(selectors, name + strlen("base-"));

    if (is_twin || g_strv_contains(allowed, name)) {
        return true;
    }
    g_autofree char *suggestion = text_suggestion(name, allowed);
    g_autofree char *list = g_strjoinv(", ", (char **)allowed);
    return fail(error, ERROR_USAGE, "'%s' is not a parameter here%s\nhint: there are %s", name,
                suggestion, list);
}

// A value is always joined to its flag, so that it cannot be taken for another.
static char *format_flag(const Parameter *parameter, GError **error)
{
    const char *name = parameter->name;
    const char *value = parameter->value ?: "";
    bool is_switch = g_strv_contains(switches, name);

    if (is_switch != (value[0] == '\0')) {
        error_set(error, ERROR_USAGE, "'%s' %s\nhint: write %s%s, or leave it out", name,
                  is_switch ? "takes no value" : "needs a value", name, is_switch ? "" : "=VALUE");
        return NULL;
    }
    return g_strconcat("--", name, is_switch ? "" : "=", value, NULL);
}

static GStrv read_flags(const GArray *parameters, const char *const *allowed, GError **error)
{
    g_autoptr(GStrvBuilder) flags = g_strv_builder_new();

    for (size_t i = 0; i < parameters->len; i++) {
        const Parameter *parameter = &g_array_index(parameters, Parameter, i);
        g_autofree char *flag =
            check_name(parameter->name, allowed, error) ? format_flag(parameter, error) : NULL;
        if (flag == NULL) {
            return NULL;
        }
        g_strv_builder_add(flags, flag);
    }
    return g_strv_builder_end(flags);
}

GStrv api_flags(const GArray *parameters, GError **error)
{
    return read_flags(parameters, every_flag, error);
}

GStrv api_host_flags(const GArray *parameters, GError **error)
{
    return read_flags(parameters, host_selectors, error);
}
