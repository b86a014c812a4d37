// One pass over the rows of a range's batches, which finds a slice's windows and its coverage.
#include "aggregator/store/sqlite/readings.h"
#include "aggregator/store/sqlite/windows.h"
#include "base/tuple_table.h"
#include "proto/batch_check.h"

// The rows of `hosts` have the first four of these.
enum {
    COLUMN_ORIGIN,
    COLUMN_START,
    COLUMN_DURATION,
    COLUMN_INTERVAL,
    COLUMN_DROPPED,
    COLUMN_INSTANCE,
    COLUMN_CLOCK_OFFSET,
    COLUMN_NOTICES,
    COLUMN_SERIES,
    COLUMN_COUNTERS,
};

// Of a host's windows so far, the one that ends last.
typedef struct {
    struct {
        int64_t host;
    } key;
    int64_t end_ns;
    int64_t instance;
} Reach;

// Each table but the last numbers the items of one of the coverage's arrays.
typedef struct {
    Slice *slice;
    TupleTable *hosts;
    TupleTable *events;
    TupleTable *notices;
    TupleTable *notice_hosts;
    TupleTable *reaches;
} Survey;

// The item of `array` that `table` has for the key, zeroed if it is new.
static void *item_for(TupleTable *table, uint32_t key, GArray *array)
{
    size_t size = g_array_get_element_size(array);
    uint32_t index = tuple_table_intern(table, &key, NULL);

    if (index == array->len) {
        g_array_set_size(array, index + 1);
        memset(array->data + index * size, 0, size);
    }
    return array->data + index * size;
}

static const char *name_text(Slice *slice, int64_t name)
{
    return lexicon_text(slice->lexicon, lexicon_name(slice->lexicon, (uint32_t)name));
}

static EventCoverage *cover_event(Survey *survey, uint32_t id)
{
    Slice *slice = survey->slice;
    EventCoverage *event = item_for(survey->events, id, slice->coverage.events);

    if (event->name == NULL) {
        g_auto(SqlRows) rows =
            SQL_ROWS(slice->sql, "SELECT name, unit FROM events WHERE id = ?", sql_int(id));
        if (!sql_next(&rows)) {
            sql_fail_damaged(slice->sql, "an event is missing");
        }
        event->id = id;
        event->name = name_text(slice, sql_column_int(&rows, 0));
        event->unit = name_text(slice, sql_column_int(&rows, 1));
    }
    return event;
}

static bool cover_readings(Survey *survey, Window window, HostCoverage *host)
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

static bool cover_notices(Survey *survey, Cursor list, const KnownOrigin *origin)
{
    while (list.left > 0) {
        uint32_t name = (uint32_t)cursor_varint(&list);
        NoticeCoverage *notice = item_for(survey->notices, name, survey->slice->coverage.notices);
        bool is_new_host = false;
        if (notice->hosts == NULL) {
            *notice = (NoticeCoverage){name_text(survey->slice, name), g_ptr_array_new()};
        }
        tuple_table_intern(survey->notice_hosts, (uint32_t[]){name, origin->host}, &is_new_host);
        if (is_new_host) {
            g_ptr_array_add(notice->hosts, (char *)origin->facts.host);
        }
    }
    return !list.failed;
}

static Cursor keep_bytes(Slice *slice, Cursor bytes)
{
    return cursor_over(arena_copy(slice->arena, bytes.at, bytes.left), bytes.left);
}

// Starts are rounded a little, so an agent's first window may touch the last of its run before.
static bool overlaps_another_run(Survey *survey, const Window *window, int64_t instance,
                                 int64_t interval_ns)
{
    Reach *reach = tuple_table_put(survey->reaches, &(int64_t){window->origin->host}, NULL);
    int64_t end_ns = window->start_ns + window->duration_ns;
    bool overlaps = instance != 0 && reach->instance != 0 && instance != reach->instance &&
                    MIN(end_ns, reach->end_ns) - window->start_ns > interval_ns / 4;

    if (end_ns > reach->end_ns) {
        reach->end_ns = end_ns;
        reach->instance = instance;
    }
    return overlaps;
}

static void add_window(Survey *survey, const SqlRows *rows, Window window, HostCoverage *host)
{
    Slice *slice = survey->slice;
    int64_t offset_ns = sql_column_int(rows, COLUMN_CLOCK_OFFSET);

    window.series = keep_bytes(slice, sql_column_bytes(rows, COLUMN_SERIES));
    window.counters = keep_bytes(slice, sql_column_bytes(rows, COLUMN_COUNTERS));
    g_array_append_val(slice->windows, window);
    host->batches++;
    host->dropped_batches += (uint64_t)sql_column_int(rows, COLUMN_DROPPED);
    host->clock_offset_ns =
        CLAMP(offset_ns, -BATCH_START_MAX_NS, BATCH_START_MAX_NS) ?: host->clock_offset_ns;
    host->is_name_shared |= overlaps_another_run(
        survey, &window, sql_column_int(rows, COLUMN_INSTANCE), host->interval_ns);
    if (!cover_readings(survey, window, host) ||
        !cover_notices(survey, sql_column_bytes(rows, COLUMN_NOTICES), window.origin)) {
        sql_fail_damaged(slice->sql, "a batch's lists");
    }
}

// Rows come in the order of their starts.
static void visit_row(Survey *survey, const SqlRows *rows)
{
    Slice *slice = survey->slice;
    Window window = {
        .origin = lexicon_origin(slice->lexicon, (uint32_t)sql_column_int(rows, COLUMN_ORIGIN)),
        .start_ns = sql_column_int(rows, COLUMN_START),
        .duration_ns = sql_column_int(rows, COLUMN_DURATION),
        .interval_ns = sql_column_int(rows, COLUMN_INTERVAL),
    };
    int64_t end_ns = 0;

    if (window.start_ns < 0 || window.duration_ns < 0 ||
        __builtin_add_overflow(window.start_ns, window.duration_ns, &end_ns)) {
        sql_fail_damaged(slice->sql, "a batch's times");
    }
    if (!window.origin->kept || !sql_ok(slice->sql)) {
        return;
    }
    HostCoverage *host = item_for(survey->hosts, window.origin->host, slice->coverage.hosts);
    host->origin = &window.origin->facts;
    host->last_start_ns = window.start_ns;
    host->last_end_ns = MAX(host->last_end_ns, end_ns);
    host->interval_ns = window.interval_ns;
    if (window.start_ns >= slice->filter.since_ns) {
        add_window(survey, rows, window, host);
    }
}

static void visit_rows(Survey *survey, SqlRows rows)
{
    while (slice_tick(survey->slice) && sql_next(&rows)) {
        visit_row(survey, &rows);
    }
    sql_done(&rows);
}

static void mark_retired(Survey *survey)
{
    g_auto(SqlRows) rows = SQL_ROWS(survey->slice->sql, "SELECT host FROM retired");

    while (sql_next(&rows)) {
        uint32_t name = lexicon_name(survey->slice->lexicon, (uint32_t)sql_column_int(&rows, 0));
        if (tuple_table_find(survey->hosts, &name) != NULL) {
            HostCoverage *host = item_for(survey->hosts, name, survey->slice->coverage.hosts);
            host->is_retired = true;
        }
    }
}

static int compare_hosts(const void *a, const void *b)
{
    return strcmp(((const HostCoverage *)a)->origin->host, ((const HostCoverage *)b)->origin->host);
}

static int compare_events(const void *a, const void *b)
{
    const EventCoverage *first = a;
    const EventCoverage *second = b;

    if (first->samples != second->samples) {
        return first->samples > second->samples ? -1 : 1;
    }
    return strcmp(first->name, second->name) ?: strcmp(first->unit, second->unit);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void slice_survey(Slice *slice)
{
    g_autoptr(TupleTable) hosts = tuple_table_new(sizeof(uint32_t), sizeof(uint32_t));
    g_autoptr(TupleTable) events = tuple_table_new(sizeof(uint32_t), sizeof(uint32_t));
    g_autoptr(TupleTable) notices = tuple_table_new(sizeof(uint32_t), sizeof(uint32_t));
    g_autoptr(TupleTable) notice_hosts = tuple_table_new(sizeof(uint32_t[2]), sizeof(uint32_t[2]));
    g_autoptr(TupleTable) reaches = TUPLE_TABLE_NEW(Reach);
    Survey survey = {slice, hosts, events, notices, notice_hosts, reaches};
    SqlValue lookback = sql_int(MAX(slice->filter.since_ns, 0) - SLICE_LOOKBACK_NS);

    slice_alive(slice);
    visit_rows(&survey, SQL_ROWS(slice->sql,
                                 "SELECT origin, start_ns, duration_ns, interval_ns FROM hosts "
                                 "WHERE start_ns < ?",
                                 lookback));
    visit_rows(&survey, SQL_ROWS(slice->sql,
                                 "SELECT origin, start_ns, duration_ns, interval_ns, "
                                 "dropped_batches, instance, clock_offset_ns, "
                                 "notices, series, counters FROM batches "
                                 "WHERE start_ns >= ? AND start_ns < ? ORDER BY start_ns",
                                 lookback, sql_int(slice->filter.until_ns)));
    mark_retired(&survey);

    g_array_sort(slice->coverage.hosts, compare_hosts);
    g_array_sort(slice->coverage.events, compare_events);
    for (size_t i = 0; i < slice->coverage.notices->len; i++) {
        g_ptr_array_sort(g_array_index(slice->coverage.notices, NoticeCoverage, i).hosts,
                         compare_names);
    }
}
