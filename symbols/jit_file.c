// Finds a JIT's perf map, and checks that it belongs to the process.
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/files.h"
#include "symbols/code_file.h"
#include "symbols/confined_open.h"

// File times and process start times are both coarse, so they are compared with this tolerance.
enum {
    SLACK_S = 2
};

// The last number on a line of /proc/PID/status.
static int64_t status_field(const char *status, const char *label)
{
    const char *line = status != NULL ? strstr(status, label) : NULL;
    const char *end = line != NULL ? strchrnul(line + 1, '\n') : NULL;
    const char *tab = line != NULL ? memrchr(line, '\t', (size_t)(end - line)) : NULL;

    return tab != NULL ? g_ascii_strtoll(tab + 1, NULL, 10) : -1;
}

// Clock ticks from boot to the process's start.
static int64_t start_ticks(pid_t pid)
{
    g_autofree char *stat = file_read("/proc/%d/stat", pid);
    const char *after_comm = stat != NULL ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(after_comm != NULL ? after_comm : "", " ", 22);

    return g_strv_length(fields) > 20 ? g_ascii_strtoll(fields[20], NULL, 10) : 0;
}

// Opens the map with that number as the process `viewer` sees it. `start_time` tells the process
// from others that had its number.
static CodeFile *open_map(pid_t viewer, const char *viewer_status, int64_t number, int64_t since_s,
                          int64_t start_time)
{
    CodeFile *file = code_file_new("[jit]");
    auto_fd root_fd = confined_root(viewer);
    struct stat status;
    auto_fd fd =
        confined_open(root_fd, short_printf("/tmp/perf-%d.map", (int)number).text, false, &status);

    file->is_jit = true;
    if (fd >= 0 && status.st_nlink == 1 && status.st_mtim.tv_sec >= since_s - SLACK_S &&
        (status.st_uid == status_field(viewer_status, "\nUid:") || status.st_uid == 0)) {
        uint64_t source[] = {status.st_dev, status.st_ino, start_time};
        file->source = XXH3_64bits(source, sizeof source);
        file->identity = file->source ^ (uint64_t)clock_monotonic_ns();
        file->fds[CODE_FD_MAIN] = g_steal_fd(&fd);
    }
    return file;
}

CodeFile *code_file_new_jit(pid_t pid)
{
    g_autofree char *status = file_read("/proc/%d/status", pid);
    int64_t ticks = start_ticks(pid);
    struct timespec uptime;

    clock_gettime(CLOCK_BOOTTIME, &uptime);
    int64_t age_s = uptime.tv_sec - ticks / sysconf(_SC_CLK_TCK);
    return open_map(pid, status, status_field(status, "\nNStgid:"),
                    clock_wall_ns() / NS_PER_SECOND - age_s, ticks);
}

CodeFile *code_file_new_orphaned_jit(pid_t pid, pid_t relative, int64_t since_ns)
{
    g_autofree char *status = file_read("/proc/%d/status", relative);
    bool shares_pids = status_field(status, "\nNStgid:") == relative;

    // In another pid namespace the process had a number that is no longer known.
    return open_map(shares_pids ? relative : -1, status, pid, since_ns / NS_PER_SECOND, since_ns);
}
