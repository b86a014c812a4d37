// Finds a snapshot's windows in the file, and lists them and its hosts for the coverage.
#include "store/read/coverage.h"

#include "store/sqlite/format/window_ranges.h"
#include "store/sqlite/read/blob_selection.h"

// A snapshot keeps its windows in memory.
enum {
    WINDOWS_MAX = 1500000
};

static int compare_starts(const void *a, const void *b)
{
    const Window *first = a;
    const Window *second = b;

    return (first->start_ns > second->start_ns) - (first->start_ns < second->start_ns);
}

static GArray *find_windows(FileSnapshot *snapshot, const Plan *plan)
{
    g_autoptr(GArray) ranges = window_ranges_of_plan(snapshot->sql, plan);
    GArray *windows = g_array_new(false, false, sizeof(Window));
    bool is_sorted = true;
    int64_t last_start_ns = 0;

    for (size_t i = 0; i < ranges->len; i++) {
        g_auto(SqlRows) rows = windows_select(snapshot->sql, g_array_index(ranges, WindowRange, i));
        while (snapshot_tick(snapshot) && sql_next(&rows)) {
            if (resolver_host_info(snapshot->resolver, window_row_host_info(&rows))->kept) {
                Window window = window_row(&rows, snapshot->base.arena);
                g_array_append_val(windows, window);
                is_sorted &= window.start_ns >= last_start_ns;
                last_start_ns = window.start_ns;
            }
            if (windows->len > WINDOWS_MAX) {
                sql_fail(snapshot->sql,
                         "the range holds more than %s windows of the detail asked for\n"
                         "hint: ask for less, with --since, --until, --host or a longer --bucket",
                         sum_format_grouped(WINDOWS_MAX).text);
            }
        }
    }
    if (!is_sorted) {
        g_array_sort(windows, compare_starts);
    }
    return windows;
}

DayFit file_snapshot_select_windows(Snapshot *base, const Grouping *grouping)
{
    FileSnapshot *snapshot = file_snapshot(base);
    Grouping settled = *grouping;

    g_array_unref(snapshot->windows);
    snapshot->windows = find_windows(snapshot, &base->plan);
    settled.bucket_ns = base->plan.bucket_ns;
    return base->plan.detail == DETAIL_FUNCTIONS ? blob_selection_fit_of_days(snapshot, &settled)
                                                 : DAYS_SUFFICE;
}

// Returns whether the lists are well-formed, which later readers of the snapshot rely on.
static bool list_contents(Window window, CoverageBuilder *builder)
{
    for (SeriesReading series; series_reading_next(&window.series, &series);) {
        coverage_add_samples(builder, series.event, series.samples, series.lost);
    }
    for (CounterReading counter = {0}; counter_reading_next(&window.counters, &counter);) {
        coverage_add_counter(builder, counter.event);
    }
    while (window.notices.left > 0) {
        coverage_add_notice(builder, (uint32_t)cursor_varint(&window.notices));
    }
    return !window.series.failed && !window.counters.failed && !window.notices.failed;
}

void file_snapshot_list_windows(Snapshot *base, const Plan *earlier, CoverageBuilder *builder)
{
    FileSnapshot *snapshot = file_snapshot(base);
    g_autoptr(GArray) windows =
        earlier != NULL ? find_windows(snapshot, earlier) : g_array_ref(snapshot->windows);

    for (size_t i = 0; i < windows->len && snapshot_tick(snapshot); i++) {
        const Window *window = &g_array_index(windows, Window, i);
        uint32_t host = resolver_host_info(snapshot->resolver, window->host_info)->host;
        WindowTimes times = window_times(window);
        coverage_add_window(builder, host, window->host_info, &times);
        if (!list_contents(*window, builder)) {
            sql_fail_damaged(snapshot->sql, "a window's lists");
        }
    }
}

// The table has no checksums, so its times are clamped.
void file_snapshot_list_hosts(Snapshot *base, CoverageBuilder *builder)
{
    FileSnapshot *snapshot = file_snapshot(base);
    g_auto(SqlRows) rows = SQL_ROWS(snapshot->sql, "SELECT origin, start_ns, end_ns, interval_ns, "
                                                   "host IN (SELECT host FROM retired) FROM hosts");

    while (snapshot_tick(snapshot) && sql_next(&rows)) {
        uint32_t id = (uint32_t)sql_column_int(&rows, 0);
        WindowTimes latest = {
            .last_start_ns = round_down(sql_column_int(&rows, 1), 1),
            .last_end_ns = round_down(sql_column_int(&rows, 2), 1),
            .interval_ns = round_down(sql_column_int(&rows, 3), 1),
        };
        coverage_add_host(builder, resolver_host_info(snapshot->resolver, id)->host, id, &latest,
                          sql_column_int(&rows, 4) != 0);
    }
}
