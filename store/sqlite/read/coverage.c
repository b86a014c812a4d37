#include "store/sqlite/read/coverage.h"

#include "base/sparse_array.h"
#include "base/tuple_table.h"
#include "store/sqlite/format/window_ranges.h"

enum {
    WINDOWS_MAX = 1500000
};

typedef struct {
    struct {
        uint64_t host;
    } key;
    const HostInfo *host_info;
    Track track;
    uint64_t lost_samples;
} HostEntry;

// The sparse arrays number, from 1, the items of the coverage's arrays.
typedef struct {
    FileSnapshot *snapshot;
    TupleTable *hosts;
    SparseArray *events;
    SparseArray *notices;
    TupleTable *notice_hosts;
} Survey;

static int compare_starts(const void *a, const void *b)
{
    const Window *first = a;
    const Window *second = b;

    return (first->start_ns > second->start_ns) - (first->start_ns < second->start_ns);
}

static GArray *find_windows(FileSnapshot *snapshot, const Plan *plan, Arena *arena)
{
    g_autoptr(GArray) ranges = plan_ranges(snapshot->sql, plan);
    GArray *windows = g_array_new(false, false, sizeof(Window));
    bool is_sorted = true;
    int64_t last_start_ns = 0;

    for (size_t i = 0; i < ranges->len; i++) {
        g_auto(SqlRows) rows = windows_select(snapshot->sql, g_array_index(ranges, WindowRange, i));
        while (snapshot_tick(snapshot) && sql_next(&rows)) {
            if (resolver_host_info(snapshot->resolver, window_row_host_info(&rows))->kept) {
                Window window = window_row(&rows, arena);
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

void survey_windows(FileSnapshot *snapshot, const Plan *plan)
{
    g_array_unref(snapshot->windows);
    snapshot->windows = find_windows(snapshot, plan, snapshot->arena);
}

static EventCoverage *cover_event(Survey *survey, uint32_t id)
{
    FileSnapshot *snapshot = survey->snapshot;
    uint32_t *number = sparse_array_at(survey->events, id);

    if (*number == 0) {
        const EventName *known = resolver_event(snapshot->resolver, id);
        EventCoverage event = {id, known->name, known->unit};
        *number = g_array_append_val(snapshot->base.coverage.events, event)->len;
    }
    return &g_array_index(snapshot->base.coverage.events, EventCoverage, *number - 1);
}

static bool cover_readings(Survey *survey, Window window, HostEntry *host)
{
    for (SeriesReading series; series_reading_next(&window.series, &series);) {
        EventCoverage *event = cover_event(survey, series.event);
        event->sampled = true;
        event->samples += series.samples;
        event->lost += series.lost;
        host->lost_samples += series.lost;
    }
    for (CounterReading counter = {0}; counter_reading_next(&window.counters, &counter);) {
        cover_event(survey, counter.event)->counted = true;
    }
    return !window.series.failed && !window.counters.failed;
}

static bool cover_notices(Survey *survey, Cursor list, const HostEntry *host)
{
    GArray *notices = survey->snapshot->base.coverage.notices;

    while (list.left > 0) {
        uint32_t name = (uint32_t)cursor_varint(&list);
        uint32_t *number = sparse_array_at(survey->notices, name);
        bool is_new_host = false;
        if (*number == 0) {
            NoticeCoverage notice = {resolver_name_text(survey->snapshot->resolver, name),
                                     g_ptr_array_new()};
            *number = g_array_append_val(notices, notice)->len;
        }
        tuple_table_intern(survey->notice_hosts, (uint32_t[]){name, (uint32_t)host->key.host},
                           &is_new_host);
        if (is_new_host) {
            g_ptr_array_add(g_array_index(notices, NoticeCoverage, *number - 1).hosts,
                            (char *)host->host_info->host);
        }
    }
    return !list.failed;
}

static HostEntry *follow(Survey *survey, const Window *window)
{
    const KnownHostInfo *host_info =
        resolver_host_info(survey->snapshot->resolver, window->host_info);
    HostEntry *host = tuple_table_put(survey->hosts, &(uint64_t){host_info->host}, NULL);

    if (track_add(&host->track, window)) {
        host->host_info = &host_info->facts;
    }
    return host;
}

static void cover_windows(Survey *survey)
{
    FileSnapshot *snapshot = survey->snapshot;

    for (size_t i = 0; i < snapshot->windows->len && snapshot_tick(snapshot); i++) {
        const Window *window = snapshot_window(snapshot, i);
        HostEntry *host = follow(survey, window);
        if (!cover_readings(survey, *window, host) ||
            !cover_notices(survey, window->notices, host)) {
            sql_fail_damaged(snapshot->sql, "a window's lists");
        }
    }
}

// Of a window before the range, only its host info and its times count.
static void follow_earlier(Survey *survey, const Window *window)
{
    follow(survey, &(Window){.host_info = window->host_info,
                             .last_start_ns = window->last_start_ns,
                             .last_end_ns = window->last_end_ns,
                             .interval_ns = window->interval_ns});
}

// The table of hosts tells of those that fell silent before the range and have stayed so. Gives
// whether any other has nothing in the range.
static bool cover_departed_hosts(Survey *survey, const Plan *plan)
{
    FileSnapshot *snapshot = survey->snapshot;
    g_auto(SqlRows) rows =
        SQL_ROWS(snapshot->sql, "SELECT origin, start_ns, end_ns, interval_ns FROM hosts");
    bool has_gaps = false;

    while (snapshot_tick(snapshot) && sql_next(&rows)) {
        Window latest = {
            .host_info = (uint32_t)sql_column_int(&rows, 0),
            .last_start_ns = round_down(sql_column_int(&rows, 1), 1),
            .last_end_ns = round_down(sql_column_int(&rows, 2), 1),
            .interval_ns = round_down(sql_column_int(&rows, 3), 1),
        };
        const KnownHostInfo *host_info = resolver_host_info(snapshot->resolver, latest.host_info);
        if (host_info->kept && latest.last_start_ns < plan->since_ns) {
            follow_earlier(survey, &latest);
        } else if (host_info->kept) {
            has_gaps |= tuple_table_find(survey->hosts, &(uint64_t){host_info->host}) == NULL;
        }
    }
    return has_gaps;
}

static void look_back(Survey *survey, const Plan *plan)
{
    Plan before = plan_look_back(plan);
    g_autoptr(GArray) windows = find_windows(survey->snapshot, &before, NULL);

    for (size_t i = 0; i < windows->len; i++) {
        follow_earlier(survey, &g_array_index(windows, Window, i));
    }
}

static void list_hosts(Survey *survey)
{
    FileSnapshot *snapshot = survey->snapshot;
    g_auto(SqlRows) rows = SQL_ROWS(snapshot->sql, "SELECT host FROM retired");
    g_autoptr(SparseArray) retired = sparse_array_new();

    while (sql_next(&rows)) {
        uint32_t name = resolver_name(snapshot->resolver, (uint32_t)sql_column_int(&rows, 0));
        *sparse_array_at(retired, name) = true;
    }
    for (uint32_t i = 0; i < tuple_table_count(survey->hosts); i++) {
        const HostEntry *entry = tuple_table_at(survey->hosts, i);
        HostCoverage host = {
            .host_info = entry->host_info,
            .last_start_ns = entry->track.last_start_ns,
            .last_end_ns = entry->track.last_end_ns,
            .interval_ns = entry->track.interval_ns,
            .is_retired = *sparse_array_at(retired, (uint32_t)entry->key.host) != 0,
            .batches = entry->track.batches,
            .lost_samples = entry->lost_samples,
            .dropped_batches = entry->track.dropped_batches,
            .clock_offset_ns = entry->track.clock_offset_ns,
            .is_name_shared = entry->track.is_name_shared,
        };
        g_array_append_val(snapshot->base.coverage.hosts, host);
    }
}

void survey_coverage(FileSnapshot *snapshot, const Plan *plan)
{
    g_autoptr(TupleTable) hosts = TUPLE_TABLE_NEW(HostEntry);
    g_autoptr(SparseArray) events = sparse_array_new();
    g_autoptr(SparseArray) notices = sparse_array_new();
    g_autoptr(TupleTable) notice_hosts = tuple_table_new(sizeof(uint32_t[2]), sizeof(uint32_t[2]));
    Survey survey = {snapshot, hosts, events, notices, notice_hosts};

    cover_windows(&survey);
    if (plan->capture == 0 && cover_departed_hosts(&survey, plan)) {
        look_back(&survey, plan);
    }
    list_hosts(&survey);
    coverage_sort(&snapshot->base.coverage);
}
