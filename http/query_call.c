#include "http/query_call.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "http/http.h"

// A list of flags also holds perf's aliases and paragraphs of help, which the API does not take.
static GPtrArray *list_flags(const OptionGroup *groups)
{
    GPtrArray *flags = g_ptr_array_new();

    for (; groups->flags != NULL; groups++) {
        for (const struct argp_option *flag = groups->flags; flag->name != NULL; flag++) {
            if ((flag->flags & (OPTION_ALIAS | OPTION_DOC)) == 0) {
                g_ptr_array_add(flags, (void *)flag);
            }
        }
    }
    return flags;
}

static void explain_unknown_name(const GPtrArray *flags, const char *name, GError **error)
{
    g_autofree const char **names = g_new0(const char *, flags->len + 1);
    size_t count = 0;

    for (size_t i = 0; i < flags->len; i++) {
        const struct argp_option *flag = flags->pdata[i];
        if ((flag->flags & OPTION_HIDDEN) == 0) {
            names[count++] = flag->name;
        }
    }
    g_autofree char *suggestion = text_suggestion(name, names);
    g_autofree char *list = g_strjoinv(", ", (char **)names);
    error_set(error, ERROR_USAGE, "'%s' is not a parameter here%s\nhint: there are %s", name,
              suggestion, list);
}

static const struct argp_option *find_flag(const GPtrArray *flags, const char *name, GError **error)
{
    for (size_t i = 0; i < flags->len; i++) {
        const struct argp_option *flag = flags->pdata[i];
        if (strcmp(flag->name, name) == 0) {
            return flag;
        }
    }
    explain_unknown_name(flags, name, error);
    return NULL;
}

static bool check_value(const struct argp_option *flag, const char *value, GError **error)
{
    bool is_switch = flag->arg == NULL;

    return is_switch == (value[0] == '\0') ||
           fail(error, ERROR_USAGE, "'%s' %s\nhint: write %s%s, or leave it out", flag->name,
                is_switch ? "takes no value" : "needs a value", flag->name,
                is_switch ? "" : "=VALUE");
}

bool query_call_apply_parameters(const QueryCall *call, const OptionGroup *groups, GError **error)
{
    g_autoptr(GPtrArray) flags = list_flags(groups);

    for (size_t i = 0; i < call->parameters->len; i++) {
        const HttpParameter *parameter = &g_array_index(call->parameters, HttpParameter, i);
        const struct argp_option *flag = find_flag(flags, parameter->name, error);

        if (flag == NULL || !check_value(flag, parameter->value, error) ||
            !options_apply(groups, parameter->name, parameter->value, error)) {
            return false;
        }
    }
    return true;
}
