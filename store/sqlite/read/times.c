// Tells when the hosts of a snapshot's windows reported.
#include "store/sqlite/format/reported.h"
#include "store/sqlite/read/snapshot.h"

static void add_window(FileSnapshot *snapshot, const Window *window, RateSubject subject,
                       ReportedTime *time, GArray *ranges)
{
    const char *host = resolver_host_info(snapshot->resolver, window->host_info)->facts.host;
    HostTime own = {
        .duration_ns = window->duration_ns,
        .last_end_ns = window->last_end_ns,
        .has_untimed_data =
            !window_is_timed(window) &&
            (subject.is_counter || window_total(window, subject.event->id).samples > 0),
    };

    reported_time_add_host(time, window->start_ns, host, own);
    if (!window_add_reported(window, g_array_set_size(ranges, 0))) {
        sql_fail_damaged(snapshot->sql, "a window's times");
    }
    for (guint i = 0; i < ranges->len; i++) {
        reported_time_add_range(time, window->start_ns, g_array_index(ranges, TimeRange, i));
    }
}

bool file_snapshot_add_times(Snapshot *base, RateSubject subject, ReportedTime *time,
                             GError **error)
{
    FileSnapshot *snapshot = file_snapshot(base);
    g_autoptr(GArray) ranges = time_ranges_new();

    for (size_t i = 0; i < snapshot->windows->len && snapshot_tick(snapshot); i++) {
        const Window *window = snapshot_window(snapshot, i);
        if (!subject.is_counter || window_counted(window, subject.event, subject.divisor)) {
            add_window(snapshot, window, subject, time, ranges);
        }
    }
    return sql_check(snapshot->sql, error);
}
