#include "store/sqlite/maintenance/rollup_window.h"

#include "base/tuple_table.h"
#include "store/sqlite/format/blob.h"
#include "store/sqlite/format/packing.h"
#include "store/sqlite/format/reported.h"
#include "store/sqlite/format/rollup_queue.h"

static void series_clear(void *series)
{
    g_bytes_unref(((DraftSeries *)series)->blob);
}

Draft *draft_new(void)
{
    Draft *draft = g_new(Draft, 1);

    *draft = (Draft){g_ptr_array_new(), g_array_new(false, false, sizeof(DraftSeries))};
    g_array_set_clear_func(draft->series, series_clear);
    return draft;
}

void draft_free(Draft *draft)
{
    g_array_unref(draft->series);
    g_ptr_array_unref(draft->sources);
    g_free(draft);
}

DraftSeries *draft_series(Draft *draft, uint32_t event, int64_t tree)
{
    for (size_t i = draft->series->len; i-- > 0;) {
        DraftSeries *series = &g_array_index(draft->series, DraftSeries, i);
        if (series->reading.event == event && series->reading.tree == tree) {
            return series;
        }
    }
    DraftSeries series = {.reading = {.event = event, .tree = tree}};
    g_array_append_val(draft->series, series);
    return &g_array_index(draft->series, DraftSeries, draft->series->len - 1);
}

size_t draft_bytes(const Draft *draft)
{
    size_t bytes = 0;

    for (size_t i = 0; i < draft->series->len; i++) {
        GBytes *blob = g_array_index(draft->series, DraftSeries, i).blob;
        bytes += blob != NULL ? g_bytes_get_size(blob) : 0;
    }
    return bytes;
}

GBytes *window_signature(const Window *window)
{
    GString *signature = g_string_new(NULL);
    Cursor list = window->counters;

    put_varint(signature, (uint64_t)window->host_info << 1 | window_is_timed(window));
    for (CounterReading counter = {0}; counter_reading_next(&list, &counter);) {
        put_varint(signature, counter.event);
        put_varint(signature, counter.status);
    }
    return g_string_free_to_bytes(signature);
}

static GString *store_blobs(Sql *sql, const Draft *draft, const Window *holder)
{
    GString *list = g_string_new(NULL);

    for (size_t i = 0; i < draft->series->len; i++) {
        DraftSeries series = g_array_index(draft->series, DraftSeries, i);
        if (series.blob != NULL) {
            series.reading.blob = blob_store(sql, window_blob_tier(holder, &series.reading),
                                             holder->start_ns, series.blob);
        }
        series_reading_put(list, &series.reading);
    }
    return list;
}

static GString *sum_counters(const GPtrArray *sources)
{
    g_autoptr(GArray) sums = g_array_new(false, true, sizeof(CounterReading));
    GString *packed = g_string_new(NULL);

    for (size_t i = 0; i < sources->len; i++) {
        Cursor list = ((const Window *)sources->pdata[i])->counters;
        CounterReading counter = {0};
        for (size_t at = 0; counter_reading_next(&list, &counter); at++) {
            g_array_set_size(sums, MAX(sums->len, at + 1));
            CounterReading *sum = &g_array_index(sums, CounterReading, at);
            *sum = (CounterReading){counter.event,
                                    counter.status,
                                    sum->value + counter.value,
                                    sum->raw + counter.raw,
                                    sum->enabled_ns + counter.enabled_ns,
                                    sum->running_ns + counter.running_ns};
        }
    }
    for (size_t at = 0; at < sums->len; at++) {
        const CounterReading *sum = &g_array_index(sums, CounterReading, at);
        counter_reading_put(packed, sum, at > 0 ? sum - 1 : &(CounterReading){0});
    }
    return packed;
}

static GString *join_notices(const GPtrArray *sources)
{
    g_autoptr(TupleTable) seen = tuple_table_new(sizeof(uint32_t), sizeof(uint32_t));
    GString *packed = g_string_new(NULL);

    for (size_t i = 0; i < sources->len; i++) {
        for (Cursor list = ((const Window *)sources->pdata[i])->notices; list.left > 0;) {
            uint32_t name = (uint32_t)cursor_varint(&list);
            bool is_new = false;
            tuple_table_intern(seen, &name, &is_new);
            if (is_new) {
                put_varint(packed, name);
            }
        }
    }
    return packed;
}

static GString *join_reported(Sql *sql, const GPtrArray *sources, int64_t start_ns)
{
    g_autoptr(GArray) ranges = time_ranges_new();

    for (size_t i = 0; i < sources->len; i++) {
        window_add_reported(sql, sources->pdata[i], ranges);
    }
    time_ranges_merge(ranges);
    return reported_pack(ranges, start_ns);
}

static Window sum_times(const GPtrArray *sources, Level level)
{
    const Window *first = sources->pdata[0];
    WindowTimes sum = {0};
    int64_t duration_ns = 0;

    for (size_t i = 0; i < sources->len; i++) {
        const Window *source = sources->pdata[i];
        WindowTimes times = window_times(source);
        window_times_add(&sum, &times);
        duration_ns += MIN(source->duration_ns, END_OF_TIME_NS - duration_ns);
    }
    return (Window){
        .level = level,
        .start_ns = round_down(first->start_ns, levels[level].period_ns),
        .host_info = first->host_info,
        .host_group = first->host_group,
        .is_rolled = level == LEVEL_DAY,
        .is_name_shared = sum.is_name_shared,
        .duration_ns = duration_ns,
        .last_start_ns = sum.last_start_ns,
        .last_end_ns = sum.last_end_ns,
        .interval_ns = sum.interval_ns,
        .clock_offset_ns = sum.clock_offset_ns,
        .batches = sum.batches,
        .dropped_batches = sum.dropped_batches,
    };
}

void draft_store_window(Sql *sql, const Draft *draft, Level level, int64_t group_rollup)
{
    Window window = sum_times(draft->sources, level);
    g_autoptr(GString) notices = join_notices(draft->sources);
    g_autoptr(GString) series = store_blobs(sql, draft, &window);
    g_autoptr(GString) counters = sum_counters(draft->sources);
    g_autoptr(GString) reported = join_reported(sql, draft->sources, window.start_ns);

    window.group_rollup = group_rollup;
    window.notices = cursor_over_string(notices);
    window.series = cursor_over_string(series);
    window.counters = cursor_over_string(counters);
    window.reported = cursor_over_string(reported);
    window_insert(sql, &window);
    if (level != LEVEL_DAY) {
        pending_rollup_add(sql, &window, JOB_GROUP_ROLLUP, 0);
        pending_rollup_add(sql, &window, JOB_ROLL, draft_bytes(draft));
    }
}

int64_t draft_store_group_rollup(Sql *sql, const Draft *draft, Level level, size_t members)
{
    const Window *first = draft->sources->pdata[0];
    GroupRollup group_rollup = {{level, round_down(first->start_ns, group_rollup_period_ns(level)),
                                 .is_group_rollup = true},
                                (int64_t)members};
    g_autoptr(GString) series = store_blobs(sql, draft, &group_rollup.window);

    group_rollup.window.series = cursor_over_string(series);
    return group_rollup_insert(sql, &group_rollup);
}
