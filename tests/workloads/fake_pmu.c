// Preloaded, gives a program a PMU. The kernel's cpu-clock stands in for each hardware event, and
// refusals have the kernel's errnos, in the kernel's order.
//
// $FAKE_PMU is a directory. What is under its sys/ replaces the real sysfs. These files are
// switches:
//   old-kernel    PERF_FORMAT_LOST is unknown, as before Linux 6.0
//   ibs           a precise event cannot exclude guests, as on AMD
//   busy          another program holds the PMU
//   no-interrupt  the PMU counts, but cannot sample
//   multiplexed   a hardware event has the PMU for half of its time
//   burst         a hardware event's count is 100 times as high
// Each open, read and new period of an event adds a line to its file `log`.
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

enum {
    DESCRIPTORS_MAX = 4096,
    FORMAT_LOST = 1 << 4,
    PRECISION_MAX = 2,
    FIRST_UNCORE_TYPE = 100,
    UNCORE_COUNT = 16384, // between two reads
};

typedef struct {
    const char *kind; // NULL for a descriptor of anything else
    int cpu;
    uint64_t reads;
} Event;

static Event events[DESCRIPTORS_MAX];

static const char *in_directory(const char *name, char path[static PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s", getenv("FAKE_PMU"), name);
    return path;
}

static bool has(const char *name)
{
    char path[PATH_MAX];

    return access(in_directory(name, path), F_OK) == 0;
}

static const char *redirect(const char *name, char path[static PATH_MAX])
{
    return strncmp(name, "/sys/", 5) == 0 && has(name) ? in_directory(name, path) : name;
}

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...)
{
    char path[PATH_MAX];
    int fd = REAL(open)(in_directory("log", path), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    va_list arguments;

    va_start(arguments, format);
    vdprintf(fd, format, arguments);
    va_end(arguments);
    REAL(close)(fd);
}

static const char *kind_of(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_HARDWARE) {
        return "hardware";
    }
    return attr->type >= FIRST_UNCORE_TYPE ? "uncore" : attr->mmap2 ? "tracking" : "software";
}

static bool is(const Event *event, const char *kind)
{
    return event->kind != NULL && strcmp(event->kind, kind) == 0;
}

// An errno, or 0.
static int refusal(const Event *event, const struct perf_event_attr *attr)
{
    bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
                    attr->exclude_idle || attr->exclude_guest;

    if ((attr->read_format & FORMAT_LOST) && has("old-kernel")) {
        return EINVAL;
    }
    if (is(event, "uncore")) {
        return event->cpu < 0 || attr->sample_period != 0 || excludes ? EINVAL : 0;
    }
    if (!is(event, "hardware")) {
        return 0;
    }
    if (has("busy")) {
        return EBUSY;
    }
    if (attr->precise_ip > PRECISION_MAX || (attr->sample_period != 0 && has("no-interrupt"))) {
        return EOPNOTSUPP;
    }
    return attr->precise_ip > 0 && attr->exclude_guest && has("ibs") ? EINVAL : 0;
}

static long open_event(const long arguments[static 5])
{
    const struct perf_event_attr *attr = (const struct perf_event_attr *)arguments[0]; // NOLINT
    struct perf_event_attr actual = *attr;
    Event event = {kind_of(attr), (int)arguments[2]};

    if ((errno = refusal(&event, attr)) != 0) {
        return -1;
    }
    if (is(&event, "hardware") || is(&event, "uncore")) {
        actual.type = PERF_TYPE_SOFTWARE;
        actual.config = PERF_COUNT_SW_CPU_CLOCK;
        actual.precise_ip = 0;
    }
    long fd = REAL(syscall)(SYS_perf_event_open, &actual, arguments[1], arguments[2], arguments[3],
                            arguments[4]);
    if (fd >= 0 && fd < DESCRIPTORS_MAX) {
        events[fd] = event;
        note("open %s cpu=%d config=%llu mode=%s precise=%d exclude_guest=%d lost=%d\n", event.kind,
             event.cpu, attr->config,
             attr->freq                 ? "frequency"
             : attr->sample_period != 0 ? "period"
                                        : "count",
             (int)attr->precise_ip, (int)attr->exclude_guest,
             (attr->read_format & FORMAT_LOST) != 0);
    }
    return fd;
}

long syscall(long number, ...)
{
    long values[6];
    va_list arguments;

    va_start(arguments, number);
    for (int i = 0; i < 6; i++) {
        values[i] = va_arg(arguments, long);
    }
    va_end(arguments);
    return number == SYS_perf_event_open ? open_event(values)
                                         : REAL(syscall)(number, values[0], values[1], values[2],
                                                         values[3], values[4], values[5]);
}

static Event *find_event(int fd)
{
    return fd >= 0 && fd < DESCRIPTORS_MAX && events[fd].kind != NULL ? &events[fd] : NULL;
}

ssize_t read(int fd, void *buffer, size_t size)
{
    ssize_t result = REAL(read)(fd, buffer, size);
    Event *event = find_event(fd);
    uint64_t *words = buffer; // the count, the time enabled and the time running

    if (event != NULL && result > 0) {
        note("read %s cpu=%d\n", event->kind, event->cpu);
        words[0] = is(event, "uncore") ? ++event->reads * UNCORE_COUNT : words[0];
        words[0] *= is(event, "hardware") && has("burst") ? 100 : 1;
        words[2] /= is(event, "hardware") && has("multiplexed") ? 2 : 1;
    }
    return result;
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;

    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (find_event(fd) != NULL && request == PERF_EVENT_IOC_PERIOD) {
        note("period %s %llu\n", events[fd].kind, *(unsigned long long *)argument);
    }
    return REAL(ioctl)(fd, request, argument);
}

int close(int fd)
{
    if (find_event(fd) != NULL) {
        events[fd].kind = NULL;
    }
    return REAL(close)(fd);
}

// This is the one that GLib reads files with.
int open64(const char *name, int flags, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, flags);
    mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);
    return REAL(open64)(redirect(name, path), flags, mode);
}

DIR *opendir(const char *name)
{
    char path[PATH_MAX];

    return REAL(opendir)(redirect(name, path));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
