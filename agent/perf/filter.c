#include "agent/perf/filter.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "agent/perf/fields.h"
#include "base/error.h"

// Reading the rings takes system calls and library calls. If those were sampled, each reading would
// cause the next.
static bool would_feed_itself(const OpenEvent *event, const Target *target)
{
    bool sees_reader = event->watches_host || !target_follows_tasks(target);

    return event->is_sampled && sees_reader &&
           (event_is_user_probe(&event->event) || strstr(event->event.name, "syscalls:") != NULL);
}

// Filters know threads by their ids outside any container.
static char *expression_for(const OpenEvent *event, const Target *target)
{
    const char *asked = event->event.filter;

    if (!would_feed_itself(event, target) || !pid_namespace_is_hosts()) {
        return g_strdup(asked);
    }
    return asked[0] != '\0' ? g_strdup_printf("common_pid != %d && (%s)", gettid(), asked)
                            : g_strdup_printf("common_pid != %d", gettid());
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
        int fd = g_array_index(event->descriptors, Descriptor, i).fd;
        if (ioctl(fd, PERF_EVENT_IOC_SET_FILTER, expression) != 0) {
            return event->event.filter[0] != '\0'
                       ? fail_rejected(&event->event, error)
                       : fail_errno(error, "cannot keep pfleet itself out of %s", event->name);
        }
    }
    return true;
}
