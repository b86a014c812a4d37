#include "model/sort_key.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define LABEL_PREFIX "label."

const SortKey sort_keys[] = {
    {KEY_HOST, SCOPE_BATCH, "host", "Host", {"The host's name"}},
    {KEY_LABEL,
     SCOPE_BATCH,
     LABEL_PREFIX "K",
     "",
     {"The process's label K, else its host's", "K=GLOB"}},
    {KEY_KERNEL, SCOPE_BATCH, "kernel", "Kernel", {"The host's kernel release"}},
    {KEY_CPU_MODEL, SCOPE_BATCH, "cpu_model", "CPU Model", {"The host's processor"}},
    {KEY_TIME, SCOPE_BATCH, "time", "Time"},
    {KEY_COMM, SCOPE_TASK, "comm", "Command", {"The thread's name", .alias = "comms"}},
    {KEY_PID, SCOPE_TASK, "pid", "Pid", {"The process", "PID", 'p'}},
    {KEY_TID, SCOPE_TASK, "tid", "Tid", {"The thread", "TID"}},
    {KEY_EXE, SCOPE_TASK, "exe", "Executable", {"The process's executable"}},
    {KEY_BUILD_ID, SCOPE_TASK, "build_id", "Build ID", {"The executable's build id"}},
    {KEY_CGROUP,
     SCOPE_TASK,
     "cgroup",
     "Cgroup",
     {"The cgroup's path, or that of one above it", .letter = 'G'}},
    {KEY_CONTAINER, SCOPE_TASK, "container", "Container", {"The container's id, or its start"}},
    {KEY_UNIT, SCOPE_TASK, "unit", "Unit", {"The systemd unit"}},
    {KEY_DSO,
     SCOPE_FUNCTION,
     "dso",
     "Shared Object",
     {"The binary that was running", .alias = "dsos"}},
    {KEY_SYM,
     SCOPE_FUNCTION,
     "sym",
     "Symbol",
     {"The function that was running", .alias = "symbols"}},
    {KEY_SRCLINE,
     SCOPE_SITE,
     "srcline",
     "Source:Line",
     {"The line that was running, as FILE:LINE"}},
    {KEY_SRCFILE, SCOPE_SITE, "srcfile", "Source File", {"The source file that was running"}},
    {KEY_ADDRESS,
     SCOPE_SITE,
     "address",
     "Address",
     {"The address that was running, in its binary"}},
    {KEY_DSO_BUILD_ID,
     SCOPE_SITE,
     "dso_build_id",
     "Object's Build ID",
     {"The build id of the binary that was running"}},
    {0},
};

static bool names_key(const char *name, const SortKey *key)
{
    if (key->id == KEY_LABEL) {
        return g_str_has_prefix(name, LABEL_PREFIX) && strlen(name) > strlen(LABEL_PREFIX);
    }
    return strcmp(name, key->name) == 0 || (key->id == KEY_SYM && strcmp(name, "symbol") == 0);
}

bool sort_key_parse(const char *name, SortKey *key, GError **error)
{
    const char *names[G_N_ELEMENTS(sort_keys)] = {0};

    for (size_t i = 0; sort_keys[i].name != NULL; i++) {
        names[i] = sort_keys[i].name;
        if (!names_key(name, &sort_keys[i])) {
            continue;
        }
        *key = sort_keys[i];
        if (key->id == KEY_LABEL) {
            key->name = name;
            key->heading = key->label = name + strlen(LABEL_PREFIX);
        }
        return true;
    }
    g_autofree char *suggestion = text_suggestion(name, names);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    return fail(error, ERROR_USAGE, "unknown key '%s'%s\nhint: the keys are %s", name, suggestion,
                all);
}
