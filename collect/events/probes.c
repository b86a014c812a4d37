#include "collect/events/probes.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "collect/events/pmu.h"
#include "sandbox/function_lookup.h"

G_STATIC_ASSERT((int)FUNCTION_COPIES_MAX <= (int)ENCODINGS_MAX);

struct Probe {
    char *target; // what the kernel reads: a binary's path, or a kernel function's name
    int fd;       // the binary
};

static ProbeKind kind_of(const char *text)
{
    static const char *const prefixes[] = {
        [PROBE_USER] = "uprobe:",
        [PROBE_USER_RETURN] = "uretprobe:",
        [PROBE_KERNEL] = "kprobe:",
        [PROBE_KERNEL_RETURN] = "kretprobe:",
    };

    for (ProbeKind kind = PROBE_USER; kind <= PROBE_KERNEL_RETURN; kind++) {
        if (g_str_has_prefix(text, prefixes[kind])) {
            return kind;
        }
    }
    return PROBE_NONE;
}

bool probe_is_named(const char *text)
{
    return kind_of(text) != PROBE_NONE;
}

bool probe_parse(const char *name, Event *event, GError **error)
{
    event->probe = kind_of(name);
    g_strlcpy(event->name, name, sizeof event->name);
    if (event_is_user_probe(event)) {
        return g_regex_match_simple("^\\w+:[^:]+:.", name, G_REGEX_RAW, 0) ||
               fail(error, ERROR_USAGE,
                    "'%s' needs a file and a function\nhint: write uprobe:PATH:FUNCTION", name);
    }
    return g_regex_match_simple("^\\w+:[\\w.:]+$", name, G_REGEX_RAW, 0) ||
           fail(error, ERROR_USAGE, "'%s' names no kernel function\nhint: write kprobe:FUNCTION",
                name);
}

void probe_free(Probe *probe)
{
    fd_close(&probe->fd);
    g_free(probe->target);
    g_free(probe);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probe, probe_free)

static bool begin_encoding(const Event *event, EventEncoding *encoding, GError **error)
{
    bool in_user = event_is_user_probe(event);
    const char *pmu = in_user ? "uprobe" : "kprobe";

    if (!pmu_begin(PMU_ROOT, pmu, encoding)) {
        return fail(error, ERROR_UNSUPPORTED,
                    "this kernel has no %ss (CONFIG_%cPROBE_EVENTS)\nhint: a tracepoint may serve; "
                    "`pfleet list '*:*'` shows them",
                    pmu, in_user ? 'U' : 'K');
    }
    return event->probe == PROBE_USER || event->probe == PROBE_KERNEL ||
           pmu_apply_term(PMU_ROOT, pmu, "retprobe", encoding, error);
}

static bool find_in_binary(Probe *probe, const Event *event, FunctionSites *sites, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(event->name, ":", 3);

    if (!function_lookup(parts[1], parts[2], sites, error)) {
        return false;
    }
    // By descriptor, so that the offsets are of this very file, whatever a deploy does to the path.
    probe->fd = sites->fd;
    probe->target = g_strdup_printf("/proc/self/fd/%d", probe->fd);
    return !(sites->is_go && event->probe == PROBE_USER_RETURN) ||
           fail(error, ERROR_USAGE,
                "a return probe would crash a Go program, whose stacks move\n"
                "hint: probe the function's entry, with uprobe:");
}

Probe *probe_locate(Event *event, GError **error)
{
    g_autoptr(Probe) probe = g_new(Probe, 1);
    FunctionSites sites = {.count = 1};
    EventEncoding encoding;

    *probe = (Probe){.fd = -1};
    if (!begin_encoding(event, &encoding, error) ||
        (event_is_user_probe(event) && !find_in_binary(probe, event, &sites, error))) {
        g_prefix_error(error, "cannot place %s: ", event->name);
        return NULL;
    }
    if (!event_is_user_probe(event)) {
        probe->target = g_strdup(strchr(event->name, ':') + 1);
    }
    encoding.config[1] = (uintptr_t)probe->target;
    for (size_t i = 0; i < sites.count; i++) {
        encoding.config[2] = sites.offsets[i];
        event->encodings[i] = encoding;
    }
    event->encoding_count = sites.count;
    return g_steal_pointer(&probe);
}

bool probe_explain(const Event *event, int cause, GError **error)
{
    if (cause == EACCES || cause == EPERM) {
        return fail(error, ERROR_DENIED,
                    "cannot place %s: permission denied\nhint: run as root, or grant CAP_SYS_ADMIN",
                    event->name);
    }
    return fail(error, ERROR_FAILED, "cannot place %s: %s\nhint: %s", event->name,
                g_strerror(cause),
                event_is_user_probe(event)
                    ? "the kernel cannot probe every instruction, nor files on every file system"
                    : "the function must be in /proc/kallsyms once, and not be barred from probes");
}
