#include "collect/perf/filter.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/events/fields.h"

// The bits of common_flags for hard and soft interrupts. Their work is not that of the thread that
// they interrupt, so it is kept.
#define IN_INTERRUPT "common_flags & 24"

// Reading the rings takes library calls, system calls and kernel memory. If those were
// sampled, each reading would cause the next.
static bool would_feed_itself(const OpenEvent *event, const Target *target)
{
    const Event *spec = &event->event;
    bool sees_reader = event->watches_host || !target_follows_tasks(target);

    return event->is_sampled && sees_reader &&
           (spec->probe != PROBE_NONE || strstr(spec->name, "syscalls:") != NULL ||
            g_str_has_prefix(spec->name, "kmem:"));
}

// Filters know threads by their ids outside any container.
static char *expression_for(const OpenEvent *event, const Target *target)
{
    const char *asked = event->event.filter;

    if (!would_feed_itself(event, target) || !pid_namespace_is_hosts()) {
        return g_strdup(asked);
    }
    g_autofree char *others = g_strdup_printf("(common_pid != %d || " IN_INTERRUPT ")", gettid());
    return asked[0] != '\0' ? g_strdup_printf("%s && (%s)", others, asked) : g_strdup(others);
}

static bool fail_rejected(const Event *event, GError **error)
{
    g_autofree char *fields = fields_describe(event->name);

    return fail(error, ERROR_USAGE,
                "the kernel rejects the filter '%s' for %s\n"
                "hint: its fields are %s%scomm and common_pid\n"
                "hint: write as in 'common_pid > 1 && comm ~ \"nginx*\"'",
                event->filter, event->name, fields, fields[0] != '\0' ? ", " : "");
}

bool filter_install(const OpenEvent *event, const Target *target, GError **error)
{
    g_autofree char *expression = expression_for(event, target);

    for (guint i = 0; expression[0] != '\0' && i < event->descriptors->len; i++) {
        int fd = g_array_index(event->descriptors, EventDescriptor, i).fd;
        if (ioctl(fd, PERF_EVENT_IOC_SET_FILTER, expression) != 0) {
            return event->event.filter[0] != '\0'
                       ? fail_rejected(&event->event, error)
                       : fail_errno(error, "cannot keep pfleet itself out of %s", event->name);
        }
    }
    return true;
}
