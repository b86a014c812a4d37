#include "model/cgroup_path.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum {
    CONTAINER_ID_LENGTH = 64
};

// Gives what one directory of the path names, or NULL.
typedef char *(*Recognizer)(const char *directory);

static char *innermost(const char *path, Recognizer recognize)
{
    g_auto(GStrv) directories = g_strsplit(path, "/", -1);

    for (size_t i = g_strv_length(directories); i-- > 0;) {
        char *found = recognize(directories[i]);
        if (found != NULL) {
            return found;
        }
    }
    return g_strdup("");
}

// ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. The scopes of conmon, which watches a
// container from outside, bear its id too, so runtimes go by name.
static char *recognize_container(const char *directory)
{
    static const char *const prefixes[] = {
        "", "docker-", "cri-containerd-", "nerdctl-", "crio-", "libpod-", "libpod-payload-",
    };
    const char *colon = strrchr(directory, ':');
    const char *name = colon != NULL ? colon + 1 : directory;

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (!g_str_has_prefix(name, prefixes[i])) {
            continue;
        }
        const char *id = name + strlen(prefixes[i]);
        const char *rest = id + strspn(id, "0123456789abcdef");
        if (rest - id == CONTAINER_ID_LENGTH && (*rest == '\0' || strcmp(rest, ".scope") == 0)) {
            return g_strndup(id, CONTAINER_ID_LENGTH);
        }
    }
    return NULL;
}

static char *recognize_unit(const char *directory)
{
    bool is_unit = g_str_has_suffix(directory, ".service") || g_str_has_suffix(directory, ".scope");

    // systemd puts "_" before a name that could clash with the kernel's own files.
    return is_unit ? g_strdup(directory + (directory[0] == '_')) : NULL;
}

char *cgroup_path_container(const char *path)
{
    return innermost(path, recognize_container);
}

char *cgroup_path_unit(const char *path)
{
    return innermost(path, recognize_unit);
}
