// Adds up the counters of a snapshot's windows.
#include "base/tuple_table.h"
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

// Whether the window has the event, and the divisor if there is one. The status is the worse one's.
static bool read_window(const Window *window, const EventCoverage *event,
                        const EventCoverage *divisor, CounterReading *reading, Sum *below)
{
    CounterReading other = {0};

    if (!find_counter(window, event, reading) ||
        (divisor != NULL && !find_counter(window, divisor, &other))) {
        return false;
    }
    reading->status = MAX(reading->status, other.status);
    *below = other.value;
    return true;
}

bool window_counted(const Window *window, const EventCoverage *event, const EventCoverage *divisor)
{
    CounterReading reading;
    Sum below = 0;

    return read_window(window, event, divisor, &reading, &below) &&
           reading.status == PFLEET__STATUS__COUNTED;
}

static void add_reading(CounterSum *sum, const CounterReading *reading, Sum below)
{
    sum->status = MIN(sum->status, reading->status);
    sum->enabled_ns += reading->enabled_ns;
    if (reading->status == PFLEET__STATUS__COUNTED) {
        sum->value += reading->value;
        sum->raw += reading->raw;
        sum->running_ns += reading->running_ns;
        sum->divisor += below;
    }
}

GArray *file_snapshot_counters(Snapshot *base, const EventCoverage *event,
                               const EventCoverage *divisor, const Grouping *grouping,
                               GError **error)
{
    FileSnapshot *snapshot = file_snapshot(base);
    g_autoptr(GArray) sums = g_array_new(false, false, sizeof(CounterSum));
    g_autoptr(TupleTable) groups = tuple_table_new(sizeof(Cells), sizeof(Cells));
    CounterReading reading;
    Sum below = 0;

    for (size_t i = 0; i < snapshot->windows->len && snapshot_tick(snapshot); i++) {
        if (!read_window(snapshot_window(snapshot, i), event, divisor, &reading, &below)) {
            continue;
        }
        Cells cells = window_cells(snapshot, snapshot_window(snapshot, i), grouping);
        uint32_t index = tuple_table_intern(groups, &cells, NULL);
        if (index == sums->len) {
            CounterSum sum = {cells_text(snapshot, &cells, grouping), reading.status};
            g_array_append_val(sums, sum);
            snapshot_check_size(snapshot, sums->len);
        }
        add_reading(&g_array_index(sums, CounterSum, index), &reading, below);
    }
    return sql_check(snapshot->sql, error) ? g_steal_pointer(&sums) : NULL;
}
