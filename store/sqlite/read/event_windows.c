// Reads what a snapshot's windows have of one event: their totals, their counters and their times.
#include "store/read/reported_time.h"
#include "store/sqlite/format/reported.h"
#include "store/sqlite/read/snapshot.h"

// Whether the window has the event. `found` is then its first reading: an event that was asked
// for twice did not happen twice.
static bool find_counter(const Window *window, const EventCoverage *event, CounterReading *found)
{
    Cursor list = window->counters;

    for (*found = (CounterReading){0}; counter_reading_next(&list, found);) {
        if (found->event == event->id) {
            return true;
        }
    }
    return false;
}

// Returns whether the window has the counter, and the divisor if there is one.
static bool read_counter(const Window *window, SumSubject subject, CounterSum *sum)
{
    CounterReading counter;
    CounterReading divisor = {0};

    if (!find_counter(window, subject.event, &counter) ||
        (subject.divisor != NULL && !find_counter(window, subject.divisor, &divisor))) {
        return false;
    }
    *sum = (CounterSum){
        .status = MAX(counter.status, divisor.status),
        .value = counter.value,
        .raw = counter.raw,
        .enabled_ns = counter.enabled_ns,
        .running_ns = counter.running_ns,
        .divisor = divisor.value,
    };
    return true;
}

void file_snapshot_visit_windows(Snapshot *base, SumSubject subject, EventWindowVisitor visitor,
                                 void *context)
{
    FileSnapshot *snapshot = file_snapshot(base);

    for (size_t i = 0; i < snapshot->windows->len && snapshot_tick(snapshot); i++) {
        const Window *window = snapshot_window(snapshot, i);
        SeriesReading total = window_total(window, (uint32_t)subject.event->id);
        EventWindow found = {
            .host_info = window->host_info,
            .start_ns = window->start_ns,
            .duration_ns = window->duration_ns,
            .last_end_ns = window->last_end_ns,
            .is_timed = window_is_timed(window),
            .samples = {total.weight, total.samples},
        };
        if (!subject.is_counter || read_counter(window, subject, &found.counter)) {
            visitor(context, &found);
        }
    }
}

static bool has_counted(const Window *window, SumSubject subject)
{
    CounterSum sum;

    return read_counter(window, subject, &sum) && sum.status == PFLEET__STATUS__COUNTED;
}

void file_snapshot_list_ranges(Snapshot *base, SumSubject subject, ReportedTime *time)
{
    FileSnapshot *snapshot = file_snapshot(base);
    g_autoptr(GArray) ranges = time_ranges_new();

    for (size_t i = 0; i < snapshot->windows->len && snapshot_tick(snapshot); i++) {
        const Window *window = snapshot_window(snapshot, i);
        if (subject.is_counter && !has_counted(window, subject)) {
            continue;
        }
        window_add_reported(snapshot->sql, window, g_array_set_size(ranges, 0));
        for (guint j = 0; j < ranges->len; j++) {
            reported_time_add_range(time, window->start_ns, g_array_index(ranges, TimeRange, j));
        }
    }
}
