#include "collect/events/tracepoints.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

// If the host has not mounted tracefs, this makes a detached mount, which no other process sees and
// which ends with this one.
static void *locate_events(void *unused)
{
    static const char usual[] = "/sys/kernel/tracing/events";

    // Plain access() would ignore the capabilities of a user other than root.
    if (faccessat(AT_FDCWD, usual, R_OK, AT_EACCESS) == 0) {
        return g_strdup(usual);
    }
    auto_fd context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0) {
        return NULL;
    }
    int mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    return mount >= 0 ? g_strdup_printf("/proc/self/fd/%d/events", mount) : NULL;
}

static const char *events_directory(void)
{
    static GOnce once = G_ONCE_INIT;

    return g_once(&once, locate_events, NULL);
}

static char *read_file(const char *name, const char *file)
{
    g_autofree char *path = g_strdelimit(g_strdup(name), ":", '/');

    return events_directory() != NULL ? file_read("%s/%s/%s", events_directory(), path, file)
                                      : NULL;
}

static void list_system(GStrvBuilder *names, const char *system, const char *glob)
{
    g_auto(GStrv) events = directory_list("%s/%s", events_directory(), system);

    for (char **event = events; *event != NULL; event++) {
        g_autofree char *name = g_strconcat(system, ":", *event, NULL);
        g_autofree char *id = text_matches(glob, name) ? read_file(name, "id") : NULL;
        if (id != NULL) {
            g_strv_builder_add(names, name);
        }
    }
}

GStrv tracepoints_list(const char *glob, GError **error)
{
    if (events_directory() == NULL) {
        error_set(error, ERROR_DENIED,
                  "cannot read the tracepoints in /sys/kernel/tracing\n"
                  "hint: run as root, or mount tracefs there and grant CAP_DAC_READ_SEARCH");
        return NULL;
    }
    g_auto(GStrv) systems = directory_list("%s", events_directory());
    g_autofree char *system_glob = g_strndup(glob, strcspn(glob, ":"));
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (char **system = systems; *system != NULL; system++) {
        if (text_matches(system_glob, *system)) {
            list_system(names, *system, glob);
        }
    }
    return g_strv_builder_end(names);
}

void tracepoint_encode(const char *name, Event *event)
{
    g_autofree char *id = read_file(name, "id");

    g_strlcpy(event->name, name, sizeof event->name);
    event->encoding_count = id != NULL;
    event->encodings[0] =
        (EventEncoding){PERF_TYPE_TRACEPOINT, {id != NULL ? g_ascii_strtoull(id, NULL, 10) : 0}};
}

char *tracepoint_format(const char *name)
{
    return read_file(name, "format");
}
