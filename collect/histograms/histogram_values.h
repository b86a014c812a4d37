// Turns the records of one histogram's events into its values. Not thread-safe.
#pragma once

#include "collect/histograms/histogram_events.h"
#include "collect/histograms/syscalls.h"
#include "collect/perf/record.h"

typedef struct HistogramValues HistogramValues;

// A value, and the task that is credited with it.
typedef struct {
    uint64_t value;
    uint32_t pid;
    uint32_t tid;
    uint64_t cgroup_id;
    Syscall syscall; // these two only of HISTOGRAM_SYSCALLS
    uint32_t error;
} MeasuredValue;

// Both arguments must outlive the result.
HistogramValues *histogram_values_new(const HistogramSpec *spec, const HistogramEvents *inputs);
void histogram_values_free(HistogramValues *values);

// Takes a sample or a switch record of the event at index `input`. Returns true if that completes a
// value.
bool histogram_values_handle(HistogramValues *values, size_t input, const Record *record,
                             MeasuredValue *measured);

// See pairs_note_gap().
void histogram_values_note_gap(HistogramValues *values, int64_t until_ns);

// Discards starts that are too old, and returns how many values were lost since the last call.
uint64_t histogram_values_sweep(HistogramValues *values, int64_t now_ns);
