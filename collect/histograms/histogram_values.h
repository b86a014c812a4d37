// Turns the records of one histogram's events into its values. Not thread-safe.
#pragma once

#include "collect/histograms/histogram_events.h"
#include "collect/histograms/syscalls.h"
#include "collect/perf/record.h"

typedef struct Meter Meter;

// A value, and the task that is credited with it.
typedef struct {
    uint64_t value;
    uint32_t pid;
    uint32_t tid;
    uint64_t cgroup_id;
    Syscall syscall; // these two only of HISTOGRAM_SYSCALLS
    uint32_t error;
} Measure;

// The spec and the taps must outlive the meter.
Meter *meter_new(const HistogramSpec *spec, const Taps *taps);
void meter_free(Meter *meter);

// Takes a sample or a switch record of one of the taps. True if that completes a value.
bool meter_handle(Meter *meter, size_t tap, const Record *record, Measure *measure);

// See pairs_distrust().
void meter_distrust(Meter *meter, int64_t until_ns);

// How many values were given up since the last call.
uint64_t meter_sweep(Meter *meter, int64_t now_ns);
