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

enum {
    TID_LIMIT = 1 << 22 // the kernel's
};

struct Family {
    uint8_t bits[TID_LIMIT / 8];
};

static void set_member(Family *family, uint32_t tid, bool is_member)
{
    if (tid < TID_LIMIT) {
        family->bits[tid / 8] &= ~(1U << tid % 8);
        family->bits[tid / 8] |= is_member << tid % 8;
    }
}

Family *family_new(const Target *target, const GArray *places)
{
    Family *family = g_new0(Family, 1);

    // A command joins at its exec.
    for (guint i = 0; !target_is_command(target) && i < places->len; i++) {
        set_member(family, (uint32_t)g_array_index(places, Place, i).tid, true);
    }
    return family;
}

void family_free(Family *family)
{
    g_free(family);
}

void family_follow(Family *family, const Record *record)
{
    bool is_exec = record->type == RECORD_COMM && record->comm.is_exec;

    if (is_exec || record->type == RECORD_FORK || record->type == RECORD_EXIT) {
        set_member(family, record->tid, record->type != RECORD_EXIT);
    }
}

bool family_has(const Family *family, uint32_t tid)
{
    return tid < TID_LIMIT && (family->bits[tid / 8] >> tid % 8 & 1);
}
