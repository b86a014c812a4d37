#include "aggregator/jobs/disk_monitor.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/disk.h"

#define INTERVAL_NS NS_PER_SECOND

struct DiskMonitor {
    const char *state;
    int64_t size_max;
    int64_t due_ns;
    bool has_logged_shortage;
};

DiskMonitor *disk_monitor_new(const char *state, uint64_t size_max)
{
    DiskMonitor *monitor = g_new0(DiskMonitor, 1);

    monitor->state = state;
    monitor->size_max = (int64_t)MIN(size_max, INT64_MAX);
    return monitor;
}

void disk_monitor_free(DiskMonitor *monitor)
{
    g_free(monitor);
}

char *disk_monitor_problem(const DiskMonitor *monitor)
{
    int64_t free_bytes = disk_space(monitor->state).free;

    if (!disk_is_short(free_bytes, monitor->size_max)) {
        return NULL;
    }
    return g_strdup_printf("the disk of %s has only %s bytes free, so the database has stopped "
                           "growing; it keeps its data\nhint: " DISK_SHORT_HINT,
                           monitor->state, sum_format_grouped((Sum)free_bytes).text);
}

void disk_monitor_update(DiskMonitor *monitor)
{
    if (clock_monotonic_ns() < monitor->due_ns) {
        return;
    }
    monitor->due_ns = clock_monotonic_ns() + INTERVAL_NS;

    g_autofree char *problem = disk_monitor_problem(monitor);
    if (problem != NULL && !monitor->has_logged_shortage) {
        log_line("%s", problem);
        monitor->has_logged_shortage = true;
    }
    // The shortage counts as over only at twice the threshold. Otherwise a disk that hovers around
    // the threshold would fill the log.
    if (monitor->has_logged_shortage &&
        !disk_is_short(disk_space(monitor->state).free / 2, monitor->size_max)) {
        log_line("the disk of %s has space again", monitor->state);
        monitor->has_logged_shortage = false;
    }
}
