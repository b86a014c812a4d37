// What `stat` counted on this machine, over one run or interval, or over several runs.
#pragma once

#include "base/units.h"
#include "collect/perf/event_set.h"

// A quantity that each run measures once.
typedef struct {
    Sum sum;
    double squares; // of the deviations from the mean
    uint64_t runs;
} Measure;

void measure_add(Measure *measure, uint64_t value);
uint64_t measure_mean(const Measure *measure); // rounded; 0 of no runs

// The standard error of the mean, which is what perf shows after "+-". NAN below two runs.
double measure_error(const Measure *measure);

typedef struct {
    char *event; // with its modifiers
    const char *unit;
    int cpu; // -1 for all
    Pfleet__Status status;
    Measure value;
    Measure raw;
    Measure enabled_ns;
    Measure running_ns;
    PmuUnit pmu_unit;
} TallyRow;

typedef struct {
    GArray *rows; // of TallyRow
    bool by_cpu;
    int64_t since_ns; // by the wall clock
    Measure elapsed_ns;
    Measure user_ns; // these two only for a command
    Measure system_ns;
} Tally;

Tally tally_start(bool by_cpu);
void tally_clear(Tally *tally);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tally, tally_clear)

// Adds what the set's `events`, an array of OpenEvent, counted since they were last read, as one
// more run of the same events.
void tally_read(Tally *tally, const EventSet *set, const GPtrArray *events, int64_t elapsed_ns);

// A figure derived from a row and its neighbours, such as 1.52 "insn per cycle".
typedef struct {
    double value; // NAN if the row has none
    int decimals;
    bool is_percent;
    const char *unit;
} Metric;

Metric tally_metric(const Tally *tally, const TallyRow *row);
