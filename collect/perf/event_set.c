#include "collect/perf/event_set.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "collect/perf/filter.h"
#include "collect/perf/off_cpu.h"

// Left for binaries, sockets and files.
enum {
    SPARE_DESCRIPTORS = 32
};

struct EventSet {
    const Target *target;
    GArray *places;
    CpuSet cpus;
    CpuSet left_alone;
    int cgroup_fd;
    GPtrArray *events;
    const OpenEvent *leader;
    struct rlimit descriptor_limit; // as it was
    GPtrArray *notices;
};

static void close_descriptor(void *descriptor)
{
    close(((Descriptor *)descriptor)->fd);
}

static void free_event(void *pointer)
{
    OpenEvent *event = pointer;

    g_array_unref(event->descriptors);
    g_clear_pointer(&event->probe, probe_free);
    g_free(event->name);
    g_free(event);
}

// Sampling takes one more event, for tracking, and follows a thread once for each CPU.
static bool check_room(const EventSet *set, size_t counter_count, size_t sampled_count,
                       GError **error)
{
    size_t copies = target_follows_tasks(set->target) ? (size_t)cpus_count(&set->cpus) : 1;
    size_t writers = sampled_count > 0 ? (sampled_count + 1) * copies : 0;
    size_t needed = set->places->len * (counter_count + writers) + SPARE_DESCRIPTORS;
    size_t limit = set->descriptor_limit.rlim_max;

    return needed <= limit ||
           fail(error, ERROR_FAILED,
                "these events need %zu file descriptors, and the limit is %zu\n"
                "hint: raise it (ulimit -n, or LimitNOFILE= in a unit), or ask for fewer events",
                needed, limit);
}

EventSet *event_set_new(const Target *target, size_t counter_count, size_t sampled_count,
                        GError **error)
{
    g_autoptr(EventSet) set = g_new0(EventSet, 1);
    struct rlimit *limit = &set->descriptor_limit;

    getrlimit(RLIMIT_NOFILE, limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit->rlim_max, limit->rlim_max});
    set->target = target;
    set->cpus = cpus_online();
    set->cgroup_fd = -1;
    set->events = g_ptr_array_new_with_free_func(free_event);
    set->notices = g_ptr_array_new_with_free_func(g_free);
    set->places = target_places(target, error);
    if (set->places == NULL || !check_room(set, counter_count, sampled_count, error)) {
        return NULL;
    }
    if (target->cgroup != NULL &&
        (set->cgroup_fd = open(target->cgroup, O_RDONLY | O_CLOEXEC)) < 0) {
        error_set_errno(error, "cannot open the cgroup %s", target->cgroup);
        return NULL;
    }
    return g_steal_pointer(&set);
}

void event_set_free(EventSet *set)
{
    g_ptr_array_unref(set->events);
    g_ptr_array_unref(set->notices);
    g_clear_pointer(&set->places, g_array_unref);
    fd_close(&set->cgroup_fd);
    setrlimit(RLIMIT_NOFILE, &set->descriptor_limit); // or the next command would inherit ours
    g_free(set);
}

void event_set_add_notice(EventSet *set, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *notice = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(set->notices, notice, g_str_equal, NULL)) {
        g_ptr_array_add(set->notices, g_steal_pointer(&notice));
    }
}

static bool is_tracking(const OpenEvent *event)
{
    return event->attr.mmap2;
}

void event_set_leave_alone(EventSet *set, const CpuSet *cpus)
{
    set->left_alone = *cpus;
}

bool event_set_leaves_alone(const EventSet *set, int cpu)
{
    return cpus_contain(&set->left_alone, cpu);
}

// Overflows interrupt a CPU, and so does reading a counter. A trace would be wrong without one of
// its CPUs, and a socket has no other CPU to count on.
static bool avoids_cpu(const EventSet *set, const OpenEvent *event, int cpu)
{
    const Event *spec = &event->event;
    bool is_trace = event->is_sampled && event_is_software(spec) && !event_is_clock(spec);

    return event_set_leaves_alone(set, cpu) && !is_trace && !spec->is_uncore;
}

static bool exists_on(const Encoding *encoding, int cpu)
{
    if (cpu < 0 || encoding->cpus == NULL) {
        return true;
    }
    CpuSet cpus = cpus_parse(encoding->cpus);
    return cpus_contain(&cpus, cpu);
}

// A ring belongs to one CPU, so an event that writes to rings follows a thread once for each CPU.
static bool needs_each_cpu(const OpenEvent *event, const Place *place)
{
    return place->cpu < 0 && event->attr.sample_id_all;
}

static Scope scope_of(const EventSet *set, const OpenEvent *event, const Place *place, int cpu)
{
    // Processes join and leave a cgroup unannounced, so all of them are tracked.
    return (Scope){event->watches_host ? -1 : place->tid, cpu,
                   is_tracking(event) ? -1 : set->cgroup_fd};
}

static int leader_fd(const EventSet *set, const OpenEvent *event, const Descriptor *member)
{
    for (size_t i = 0; set->leader != NULL && i < set->leader->descriptors->len; i++) {
        const Descriptor *leader = &g_array_index(set->leader->descriptors, Descriptor, i);
        if (leader->place == member->place && leader->cpu == member->cpu &&
            leader->encoding == member->encoding) {
            return leader->fd;
        }
    }
    return -1;
}

// Returns 0 or an errno. A thread that has exited and a CPU that has gone offline are passed over.
static int open_descriptors(EventSet *set, OpenEvent *event, uint32_t place, int cpu)
{
    Scope scope = scope_of(set, event, &g_array_index(set->places, Place, place), cpu);

    for (uint32_t i = 0; i < event->event.encoding_count; i++) {
        const Encoding *encoding = &event->event.encodings[i];
        if (!exists_on(encoding, cpu) || (avoids_cpu(set, event, cpu) && !is_tracking(event))) {
            continue;
        }
        Descriptor descriptor = {.cpu = cpu, .place = place, .encoding = i};
        int group_fd = leader_fd(set, event, &descriptor);
        descriptor.fd = open_event(&event->attr, encoding, scope, group_fd);
        if (descriptor.fd < 0 && group_fd >= 0 && errno == EINVAL) {
            event_set_add_notice(set, "%s does not fit in its group, and is counted apart",
                                 event->name);
            descriptor.fd = open_event(&event->attr, encoding, scope, -1);
        }
        if (descriptor.fd >= 0) {
            g_array_append_val(event->descriptors, descriptor);
        } else if (errno != ESRCH && errno != ENODEV) {
            return errno;
        }
    }
    return 0;
}

static int open_everywhere(EventSet *set, OpenEvent *event)
{
    uint32_t place_count = event->watches_host ? 1 : set->places->len;
    int cause = 0;

    for (uint32_t i = 0; cause == 0 && i < place_count; i++) {
        const Place *place = &g_array_index(set->places, Place, i);
        if (!needs_each_cpu(event, place)) {
            cause = open_descriptors(set, event, i, place->cpu);
            continue;
        }
        for (int cpu = -1; cause == 0 && (cpu = cpus_next(&set->cpus, cpu)) >= 0;) {
            cause = open_descriptors(set, event, i, cpu);
        }
    }
    return cause;
}

static int settle(const EventSet *set, OpenEvent *event)
{
    int cause = ESRCH;

    for (uint32_t i = 0; cause == ESRCH && i < set->places->len; i++) {
        const Place *place = &g_array_index(set->places, Place, i);
        int cpu = needs_each_cpu(event, place) ? cpus_next(&set->cpus, -1) : place->cpu;
        if (!event_set_leaves_alone(set, cpu)) {
            cause =
                open_event_settle(&event->attr, &event->event, scope_of(set, event, place, cpu));
        }
    }
    return cause;
}

// Returns whether the other events can go on without this one, which the kernel has refused.
static bool pass_over(EventSet *set, OpenEvent *event, int cause)
{
    if (open_event_is_unsupported(cause)) {
        event->status = PFLEET__STATUS__NOT_SUPPORTED;
        if (event->event.is_uncore && target_follows_tasks(set->target)) {
            event_set_add_notice(set, "%s counts for the machine, and not for a process; use -a",
                                 event->name);
        }
    } else if (cause == EBUSY || event->event.is_optional) {
        event->status = PFLEET__STATUS__NOT_COUNTED;
        event_set_add_notice(set, "%s is not counted: %s", event->name,
                             cause == EBUSY ? "another program holds the PMU" : g_strerror(cause));
    } else {
        return false;
    }
    open_event_withdraw(event);
    return true;
}

static bool open_settled(EventSet *set, OpenEvent *event, GError **error)
{
    unsigned asked_levels = event->event.levels;
    int cause = settle(set, event);
    bool was_limited = event->event.levels != asked_levels;

    event->name = event_full_name(&event->event);
    if (was_limited) {
        event_set_add_notice(set,
                             "only user space is measured: kernel.perf_event_paranoid is %d; run "
                             "as root or grant CAP_PERFMON to include the kernel",
                             perf_paranoid_level());
    }
    if (was_limited && event_is_kernel_only(&event->event)) {
        event->status = PFLEET__STATUS__NOT_COUNTED;
        return true;
    }
    if (asked_levels != 0 && !(asked_levels & LEVEL_KERNEL) &&
        event_is_kernel_only(&event->event)) {
        event_set_add_notice(set,
                             "%s happens only in the kernel, so %s sees none; drop the modifier",
                             event->event.name, event->name);
    }
    if (asked_levels % LEVELS_ALL != 0 && event_is_clock(&event->event) && !event->is_sampled) {
        event_set_add_notice(set, "%s counts user and kernel time alike", event->name);
    }
    event->is_busy = cause == EBUSY;
    cause = cause != 0 ? cause : open_everywhere(set, event);
    if (cause != 0 && cause != ESRCH && event->probe != NULL) {
        return probe_explain(&event->event, cause, error);
    }
    if (cause != 0 && !is_tracking(event) && pass_over(set, event, cause)) {
        return true;
    }
    g_autofree char *action =
        is_tracking(event)
            ? g_strdup("follow processes")
            : g_strconcat(event->is_sampled ? "sample " : "count ", event->name, NULL);
    return cause == 0 || open_event_explain(cause, action, set->target, error);
}

static OpenEvent *new_event(EventSet *set, const Event *spec)
{
    OpenEvent *event = g_new0(OpenEvent, 1);

    event->event = *spec;
    event->read_ns = clock_monotonic_ns();
    event->descriptors = g_array_new(false, false, sizeof(Descriptor));
    g_array_set_clear_func(event->descriptors, close_descriptor);
    g_ptr_array_add(set->events, event);
    if (!spec->follows) {
        set->leader = NULL;
    }
    return event;
}

// A probe cannot be inherited: the kernel would look for its target's name in the memory of the
// process that forks, and fail the fork.
static bool prepare_probe(EventSet *set, OpenEvent *event, GError **error)
{
    event->probe = probe_locate(&event->event, error);
    if (event->probe == NULL || !event->attr.inherit) {
        return event->probe != NULL;
    }
    event->attr.inherit = 0;
    event->watches_host = event->is_sampled;
    event->attr.enable_on_exec &= !event->watches_host;
    event_set_add_notice(
        set, event->watches_host
                 ? "a probe fires in every process: the others' hits are left out, but slow them, "
                   "and can crowd out the target's; if any are lost, use --unit or --cgroup"
                 : "a probe is counted only in the threads that exist now; for later threads and "
                   "children, use -a or `pfleet record`");
    return true;
}

static bool prepare(EventSet *set, OpenEvent *event, GError **error)
{
    if (!event->is_sampled && event->event.weight.name[0] != '\0') {
        return fail(error, ERROR_USAGE,
                    "a counter of %s cannot be weighed by a field\n"
                    "hint: sample it with `pfleet record -e`, and see `pfleet report`",
                    event->event.name);
    }
    return event->event.probe == PROBE_NONE || prepare_probe(set, event, error);
}

OpenEvent *event_set_add(EventSet *set, const Event *spec, const Sampling *sampling, GError **error)
{
    OpenEvent *event = new_event(set, spec);

    event->is_sampled = sampling != NULL;
    event->attr = attr_for_event(spec, sampling, set->target, &event->tuned_frequency);
    if (event_is(spec, "off-cpu") && !off_cpu_check(spec, sampling, set->target, error)) {
        return NULL;
    }
    if (!prepare(set, event, error) || !open_settled(set, event, error) ||
        !filter_install(event, set->target, error)) {
        return NULL;
    }
    if (set->leader == NULL && event->descriptors->len > 0) {
        set->leader = event;
    }
    return event;
}

OpenEvent *event_set_add_tracking(EventSet *set, uint32_t wakeup_bytes, GError **error)
{
    static const Event dummy = {
        .name = "dummy",
        .encodings = {{PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_DUMMY}}},
        .encoding_count = 1,
        .levels = LEVEL_USER,
    };
    OpenEvent *event = new_event(set, &dummy);

    event->attr = attr_for_tracking(set->target);
    event->attr.wakeup_watermark = wakeup_bytes;
    return open_settled(set, event, error) ? event : NULL;
}

bool event_set_has_freed_pmu(const EventSet *set)
{
    for (guint i = 0; i < set->events->len; i++) {
        const OpenEvent *event = set->events->pdata[i];
        if (event->is_busy) {
            OpenEvent trial = *event;
            return settle(set, &trial) == 0;
        }
    }
    return false;
}

void open_event_withdraw(OpenEvent *event)
{
    g_array_set_size(event->descriptors, 0);
}

void event_set_enable(EventSet *set)
{
    // Backwards, so that tracking, which is added last, starts first.
    for (size_t i = set->events->len; i-- > 0;) {
        const OpenEvent *event = set->events->pdata[i];
        for (size_t j = 0; !event->attr.enable_on_exec && j < event->descriptors->len; j++) {
            ioctl(g_array_index(event->descriptors, Descriptor, j).fd, PERF_EVENT_IOC_ENABLE, 0);
        }
    }
}

const Target *event_set_target(const EventSet *set)
{
    return set->target;
}

const GArray *event_set_places(const EventSet *set)
{
    return set->places;
}

static void read_descriptor(const OpenEvent *event, Descriptor *descriptor, Reading *place)
{
    const Encoding *encoding = &event->event.encodings[descriptor->encoding];
    Reading now = {0};

    if (read(descriptor->fd, &now, offsetof(Reading, value)) <= 0) {
        return;
    }
    now.raw = encoding->scale != 0 ? count_multiply(now.raw, encoding->scale) : now.raw;
    (event->event.is_uncore ? reading_add_growth : reading_pool)(place, &now, &descriptor->last);
    descriptor->last = now;
}

Reading event_set_read(const EventSet *set, OpenEvent *event, Reading *by_place)
{
    g_autofree Reading *places = g_new0(Reading, set->places->len);
    int64_t started_ns = clock_monotonic_ns();
    Reading total = {0};

    for (size_t i = 0; i < event->descriptors->len; i++) {
        Descriptor *descriptor = &g_array_index(event->descriptors, Descriptor, i);
        if (!avoids_cpu(set, event, descriptor->cpu)) {
            read_descriptor(event, descriptor, &places[descriptor->place]);
        }
    }
    uint64_t longest_ns =
        set->cgroup_fd >= 0 ? (uint64_t)(clock_monotonic_ns() - event->read_ns) : UINT64_MAX;
    event->read_ns = started_ns;
    for (size_t i = 0; i < set->places->len; i++) {
        if (!event->event.is_uncore) {
            reading_limit_time(&places[i], longest_ns);
            reading_scale(&places[i], !event_is_software(&event->event));
        }
        reading_add(&total, &places[i]);
        if (by_place != NULL) {
            by_place[i] = places[i];
        }
    }
    return total;
}

bool open_event_counts_weights(const OpenEvent *event)
{
    // A clock's count includes idle time.
    return !event_is_clock(&event->event) && !event_is(&event->event, "off-cpu") &&
           event->event.weight.name[0] == '\0' && !event->watches_host;
}

Pfleet__Status open_event_status(const OpenEvent *event, const Reading *reading)
{
    return reading_was_counted(reading) ? event->status : PFLEET__STATUS__NOT_COUNTED;
}

const GPtrArray *event_set_notices(const EventSet *set)
{
    return set->notices;
}
