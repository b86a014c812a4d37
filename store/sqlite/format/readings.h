// The short lists that are packed into a window: its series and its counters.
#pragma once

#include "base/cursor.h"
#include "model/message.h"

// A window that was rolled up has one of these for each tree of an event, and one for a summary.
typedef struct {
    uint32_t event;
    uint32_t blob; // its serial; 0 if there is none
    int64_t tree;  // 0 if the blob is a summary, which repeats samples that other readings count
    uint64_t lost;
    uint64_t samples;
    uint64_t truncated;
    Sum weight;
} SeriesReading;

typedef struct {
    uint32_t event;
    Pfleet__Status status;
    Sum value;
    Sum raw;
    Sum enabled_ns;
    Sum running_ns;
} CounterReading;

void series_reading_put(GString *list, const SeriesReading *series);

// A counter is packed against the one before it, which for the first is all zeros.
void counter_reading_put(GString *list, const CounterReading *counter,
                         const CounterReading *before);

// These are false at the end of the list, and when the cursor fails. `counter` starts as zeros.
bool series_reading_next(Cursor *list, SeriesReading *series);
bool counter_reading_next(Cursor *list, CounterReading *counter);
