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

struct Meter {
    const HistogramSpec *spec;
    const Taps *taps;
    Pairs *pairs;
    uint32_t own_pid;
    uint64_t unpairable;
    RecentThread recent[RECENT_THREADS]; // a switch record names no cgroup, but samples do
};

Meter *meter_new(const HistogramSpec *spec, const Taps *taps)
{
    Meter *meter = g_new0(Meter, 1);

    meter->spec = spec;
    meter->taps = taps;
    meter->pairs = pairs_new();
    meter->own_pid = (uint32_t)getpid();
    return meter;
}

void meter_free(Meter *meter)
{
    pairs_free(meter->pairs);
    g_free(meter);
}

static uint64_t value_of(Field field, const Record *record)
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

static PairKey key_of(const Meter *meter, const Tap *tap, const Record *record)
{
    PairKey key = {{record->tid}};

    for (size_t i = 0; i < meter->spec->matched_count; i++) {
        uint64_t value = value_of(tap->matched[i], record);
        // A flush is issued for sector 0, and completes for sector -1.
        key.values[i] = tap->is_block && value == UINT64_MAX ? 0 : value;
    }
    return key;
}

static void start_pair(Meter *meter, const Tap *tap, const Record *record)
{
    PairKey key = key_of(meter, tap, record);
    Syscall call = {(int32_t)value_of(tap->value, record),
                    record->sample.register_abi == PERF_SAMPLE_REGS_ABI_32};
    PairStart start = {record->time_ns, record->pid, record->tid, record->sample.cgroup_id, call};

    if (meter->spec->matched_count == 0 && !has_own_id(record)) {
        meter->unpairable++;
    } else if (meter->spec->kind != HISTOGRAM_SYSCALLS || syscall_returns(call)) {
        pairs_start(meter->pairs, &key, &start);
    }
}

static bool end_pair(Meter *meter, const Tap *tap, const Record *record, Measure *measure)
{
    PairKey key = key_of(meter, tap, record);
    PairStart start;

    if (!pairs_end(meter->pairs, &key, &start)) {
        return false;
    }
    *measure = (Measure){
        .value = (uint64_t)MAX(record->time_ns - start.time_ns, 0),
        .pid = start.pid,
        .tid = start.tid,
        .cgroup_id = start.cgroup_id,
        .syscall = start.syscall,
        .error = syscall_error(value_of(tap->value, record)),
    };
    return true;
}

static bool follow_pair(Meter *meter, size_t index, const Record *record, Measure *measure)
{
    const Tap *tap = &meter->taps->items[index];

    if (index == TAP_START) {
        start_pair(meter, tap, record);
        return false;
    }
    return end_pair(meter, tap, record, measure) && index != TAP_WITHDRAWAL;
}

static void note_cgroup(Meter *meter, uint32_t tid, uint64_t cgroup_id)
{
    meter->recent[tid % RECENT_THREADS] = (RecentThread){tid, cgroup_id};
}

// Anyone may wake a thread, so wakeups come from the whole host.
static void wake(Meter *meter, const Tap *tap, const Record *record, bool is_new)
{
    PairKey key = key_of(meter, tap, record);

    if (is_new) {
        note_cgroup(meter, (uint32_t)key.values[0], record->sample.cgroup_id); // its creator's
    }
    pairs_end(meter->pairs, &key, &(PairStart){0});
    pairs_start(meter->pairs, &key,
                &(PairStart){record->time_ns, .is_doubtful = tap->sees_strangers});
}

// Switches come from the target, and tell whose wait it was. A thread may be woken while it still
// runs, and then has not waited.
static bool follow_switch(Meter *meter, const Record *record, Measure *measure)
{
    const RecentThread *recent = &meter->recent[record->tid % RECENT_THREADS];
    PairKey key = {{record->tid}};
    PairStart start;
    bool was_waiting = pairs_end(meter->pairs, &key, &start);

    if (record->context_switch.is_preempted && has_own_id(record)) {
        pairs_start(meter->pairs, &key, &(PairStart){record->time_ns});
    }
    if (!was_waiting || record->context_switch.is_out) {
        return false;
    }
    *measure = (Measure){(uint64_t)MAX(record->time_ns - start.time_ns, 0), record->pid,
                         record->tid, recent->tid == record->tid ? recent->cgroup_id : 0};
    return true;
}

static bool follow_runqueue(Meter *meter, size_t index, const Record *record, Measure *measure)
{
    if (record->type == RECORD_SWITCH) {
        return follow_switch(meter, record, measure);
    }
    if (index == TAP_SWITCHES) {
        note_cgroup(meter, record->tid, record->sample.cgroup_id);
    } else {
        wake(meter, &meter->taps->items[index], record, index == TAP_NEW_THREADS);
    }
    return false;
}

bool meter_handle(Meter *meter, size_t index, const Record *record, Measure *measure)
{
    const Tap *tap = &meter->taps->items[index];

    if (tap->is_syscall && record->pid == meter->own_pid) {
        return false; // counting them would cause more of them
    }
    switch (meter->spec->kind) {
    case HISTOGRAM_FIELD:
        *measure = (Measure){value_of(tap->value, record), record->pid, record->tid,
                             record->sample.cgroup_id};
        return true;
    case HISTOGRAM_RUNQUEUE:
        return follow_runqueue(meter, index, record, measure);
    default:
        return follow_pair(meter, index, record, measure);
    }
}

void meter_distrust(Meter *meter, int64_t until_ns)
{
    pairs_distrust(meter->pairs, until_ns);
}

uint64_t meter_sweep(Meter *meter, int64_t now_ns)
{
    uint64_t count = meter->unpairable + pairs_sweep(meter->pairs, now_ns);

    meter->unpairable = 0;
    return count;
}
