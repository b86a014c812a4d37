#include "model/sort_key.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

static const SortKey keys[] = {
    {KEY_HOST, SCOPE_BATCH, "host", "Host", NULL},
    {KEY_COMM, SCOPE_TASK, "comm", "Command", NULL},
    {KEY_PID, SCOPE_TASK, "pid", "Pid", NULL},
    {KEY_TID, SCOPE_TASK, "tid", "Tid", NULL},
    {KEY_EXE, SCOPE_TASK, "exe", "Executable", NULL},
    {KEY_BUILD_ID, SCOPE_TASK, "build_id", "Build ID", NULL},
    {KEY_DSO, SCOPE_FUNCTION, "dso", "Shared Object", NULL},
    {KEY_SYM, SCOPE_FUNCTION, "sym", "Symbol", NULL},
    {KEY_SRCLINE, SCOPE_SITE, "srcline", "Source:Line", NULL},
    {KEY_SRCFILE, SCOPE_SITE, "srcfile", "Source File", NULL},
    {KEY_ADDRESS, SCOPE_SITE, "address", "Address", NULL},
    {KEY_DSO_BUILD_ID, SCOPE_SITE, "dso_build_id", "Object's Build ID", NULL},
    {KEY_CGROUP, SCOPE_TASK, "cgroup", "Cgroup", NULL},
    {KEY_CONTAINER, SCOPE_TASK, "container", "Container", NULL},
    {KEY_UNIT, SCOPE_TASK, "unit", "Unit", NULL},
    {KEY_KERNEL, SCOPE_BATCH, "kernel", "Kernel", NULL},
    {KEY_CPU_MODEL, SCOPE_BATCH, "cpu_model", "CPU Model", NULL},
    {KEY_TIME, SCOPE_BATCH, "time", "Time", NULL},
};

bool sort_key_parse(const char *name, SortKey *key, GError **error)
{
    static const char label_prefix[] = "label.";
    const char *names[G_N_ELEMENTS(keys) + 2] = {[G_N_ELEMENTS(keys)] = "label.K"};

    if (g_str_has_prefix(name, label_prefix) && strlen(name) > strlen(label_prefix)) {
        const char *label = name + strlen(label_prefix);
        *key = (SortKey){KEY_LABEL, SCOPE_BATCH, name, label, label};
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        names[i] = keys[i].name;
        if (strcmp(name, keys[i].name) == 0 ||
            (keys[i].id == KEY_SYM && strcmp(name, "symbol") == 0)) {
            *key = keys[i];
            return true;
        }
    }
    g_autofree char *suggestion = text_suggestion(name, names);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    return fail(error, ERROR_USAGE, "unknown key '%s'%s\nhint: the keys are %s", name, suggestion,
                all);
}
