// What `stat` counted on this machine, over one run or interval, or over several runs.
#pragma once

#include "base/units.h"
#include "collect/perf/event_set.h"

// A quantity that each run measures once.
typedef struct {
    Sum sum;
    double squares; // of the deviations from the mean
    uint64_t runs;
} RunStatistic;

void run_statistic_add(RunStatistic *statistic, uint64_t value);
uint64_t run_statistic_mean(const RunStatistic *statistic); // rounded; 0 of no runs

// The standard error of the mean, which is what perf shows after "+-". NAN below two runs.
double run_statistic_error(const RunStatistic *statistic);

typedef struct {
    char *event; // with its modifiers
    const char *unit;
    int cpu; // -1 for all
    Pfleet__Status status;
    RunStatistic value;
    RunStatistic raw;
    RunStatistic enabled_ns;
    RunStatistic running_ns;
    PmuUnit pmu_unit;
} CountsRow;

typedef struct {
    GArray *rows; // of CountsRow
    bool by_cpu;
    int64_t since_ns; // by the wall clock
    RunStatistic elapsed_ns;
    RunStatistic user_ns; // these two only for a command
    RunStatistic system_ns;
} Counts;

Counts counts_start(bool by_cpu);
void counts_clear(Counts *counts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Counts, counts_clear)

// Adds what the set's `events`, an array of OpenEvent, counted since they were last read, as one
// more run of the same events.
void counts_read(Counts *counts, const EventSet *set, const GPtrArray *events, int64_t elapsed_ns);

// A figure derived from a row and its neighbours, such as 1.52 "insn per cycle".
typedef struct {
    double value; // NAN if the row has none
    int decimals;
    bool is_percent;
    const char *unit;
} DerivedMetric;

DerivedMetric counts_metric(const Counts *counts, const CountsRow *row);
