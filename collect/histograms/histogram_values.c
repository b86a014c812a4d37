#include "collect/histograms/histogram_values.h"

#include <unistd.h>

#include "collect/histograms/pairs.h"

enum {
    RECENT_THREADS = 4096
};

typedef struct {
    uint32_t tid;
    uint64_t cgroup_id;
} RecentThread;

struct HistogramValues {
    const HistogramSpec *spec;
    const HistogramEvents *inputs;
    Pairs *pairs;
    uint32_t own_pid;
    uint64_t unpairable;
    RecentThread recent[RECENT_THREADS]; // a switch record names no cgroup, but samples do
};

HistogramValues *histogram_values_new(const HistogramSpec *spec, const HistogramEvents *inputs)
{
    HistogramValues *values = g_new0(HistogramValues, 1);

    values->spec = spec;
    values->inputs = inputs;
    values->pairs = pairs_new();
    values->own_pid = (uint32_t)getpid();
    return values;
}

void histogram_values_free(HistogramValues *values)
{
    pairs_free(values->pairs);
    g_free(values);
}

static uint64_t value_of(TracepointField field, const Record *record)
{
    uint64_t value = 0;

    field_read(field, record->sample.raw, record->sample.raw_size, &value);
    return value;
}

// The idle tasks of all CPUs, and all tasks outside this pid namespace, have the id 0.
static bool has_own_id(const Record *record)
{
    return (int32_t)record->tid > 0;
}

static PairKey key_of(const HistogramValues *values, const HistogramEvent *input,
                      const Record *record)
{
    PairKey key = {{record->tid}};

    for (size_t i = 0; i < values->spec->matched_count; i++) {
        uint64_t value = value_of(input->matched[i], record);
        // A flush is issued for sector 0, and completes for sector -1.
        key.values[i] = input->is_block && value == UINT64_MAX ? 0 : value;
    }
    return key;
}

static void start_pair(HistogramValues *values, const HistogramEvent *input, const Record *record)
{
    PairKey key = key_of(values, input, record);
    Syscall call = {(int32_t)value_of(input->value, record),
                    record->sample.register_abi == PERF_SAMPLE_REGS_ABI_32};
    PairStart start = {record->time_ns, record->pid, record->tid, record->sample.cgroup_id, call};

    if (values->spec->matched_count == 0 && !has_own_id(record)) {
        values->unpairable++;
    } else if (values->spec->kind != HISTOGRAM_SYSCALLS || syscall_returns(call)) {
        pairs_start(values->pairs, &key, &start);
    }
}

static bool end_pair(HistogramValues *values, const HistogramEvent *input, const Record *record,
                     MeasuredValue *measured)
{
    PairKey key = key_of(values, input, record);
    PairStart start;

    if (!pairs_end(values->pairs, &key, &start)) {
        return false;
    }
    *measured = (MeasuredValue){
        .value = (uint64_t)MAX(record->time_ns - start.time_ns, 0),
        .pid = start.pid,
        .tid = start.tid,
        .cgroup_id = start.cgroup_id,
        .syscall = start.syscall,
        .error = syscall_error(value_of(input->value, record)),
    };
    return true;
}

static bool follow_pair(HistogramValues *values, size_t index, const Record *record,
                        MeasuredValue *measured)
{
    const HistogramEvent *input = &values->inputs->items[index];

    if (index == EVENT_START) {
        start_pair(values, input, record);
        return false;
    }
    return end_pair(values, input, record, measured) && index != EVENT_CANCEL;
}

static void note_cgroup(HistogramValues *values, uint32_t tid, uint64_t cgroup_id)
{
    values->recent[tid % RECENT_THREADS] = (RecentThread){tid, cgroup_id};
}

// Anyone may wake a thread, so wakeups come from the whole host.
static void wake(HistogramValues *values, const HistogramEvent *input, const Record *record,
                 bool is_new)
{
    PairKey key = key_of(values, input, record);

    if (is_new) {
        note_cgroup(values, (uint32_t)key.values[0], record->sample.cgroup_id); // its creator's
    }
    pairs_end(values->pairs, &key, &(PairStart){0});
    pairs_start(values->pairs, &key,
                &(PairStart){record->time_ns, .is_end_optional = input->sees_other_tasks});
}

// Switches come from the target, and tell whose wait it was. A thread may be woken while it still
// runs, and then has not waited.
static bool follow_switch(HistogramValues *values, const Record *record, MeasuredValue *measured)
{
    const RecentThread *recent = &values->recent[record->tid % RECENT_THREADS];
    PairKey key = {{record->tid}};
    PairStart start;
    bool was_waiting = pairs_end(values->pairs, &key, &start);

    if (record->context_switch.is_preempted && has_own_id(record)) {
        pairs_start(values->pairs, &key, &(PairStart){record->time_ns});
    }
    if (!was_waiting || record->context_switch.is_out) {
        return false;
    }
    *measured = (MeasuredValue){(uint64_t)MAX(record->time_ns - start.time_ns, 0), record->pid,
                                record->tid, recent->tid == record->tid ? recent->cgroup_id : 0};
    return true;
}

static bool follow_runqueue(HistogramValues *values, size_t index, const Record *record,
                            MeasuredValue *measured)
{
    if (record->type == RECORD_SWITCH) {
        return follow_switch(values, record, measured);
    }
    if (index == EVENT_SWITCHES) {
        note_cgroup(values, record->tid, record->sample.cgroup_id);
    } else {
        wake(values, &values->inputs->items[index], record, index == EVENT_NEW_THREADS);
    }
    return false;
}

bool histogram_values_handle(HistogramValues *values, size_t index, const Record *record,
                             MeasuredValue *measured)
{
    const HistogramEvent *input = &values->inputs->items[index];

    if (input->is_syscall && record->pid == values->own_pid) {
        return false; // counting them would cause more of them
    }
    switch (values->spec->kind) {
    case HISTOGRAM_FIELD:
        *measured = (MeasuredValue){value_of(input->value, record), record->pid, record->tid,
                                    record->sample.cgroup_id};
        return true;
    case HISTOGRAM_RUNQUEUE:
        return follow_runqueue(values, index, record, measured);
    default:
        return follow_pair(values, index, record, measured);
    }
}

void histogram_values_note_gap(HistogramValues *values, int64_t until_ns)
{
    pairs_note_gap(values->pairs, until_ns);
}

uint64_t histogram_values_sweep(HistogramValues *values, int64_t now_ns)
{
    uint64_t count = values->unpairable + pairs_sweep(values->pairs, now_ns);

    values->unpairable = 0;
    return count;
}
