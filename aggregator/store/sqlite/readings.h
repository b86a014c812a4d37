// The short lists that are packed into a batch's own row: its series and its counters.
#pragma once

#include "base/cursor.h"
#include "proto/message.h"

typedef struct {
    uint32_t event;
    uint64_t lost;
    uint64_t samples;
    int64_t tree; // these two are 0 if there are no samples
    int64_t blob;
} SeriesReading;

typedef struct {
    uint32_t event;
    Pfleet__Status status;
    uint64_t value;
    uint64_t raw;
    uint64_t enabled_ns;
    uint64_t running_ns;
} CounterReading;

void series_reading_put(GString *list, const SeriesReading *series);

// A counter is packed against the one before it, which for the first is all zeros.
void counter_reading_put(GString *list, const CounterReading *counter,
                         const CounterReading *before);

// These are false at the end of the list, and when the cursor fails. `counter` starts as zeros.
bool series_reading_next(Cursor *list, SeriesReading *series);
bool counter_reading_next(Cursor *list, CounterReading *counter);
