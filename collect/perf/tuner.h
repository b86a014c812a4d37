// Changes the fixed periods of events that were asked for by frequency. Not thread-safe.
#pragma once

#include "collect/perf/event_set.h"

typedef struct Tuner Tuner;

// `sampled` is an array of OpenEvent that stay on CPUs, and must outlive the tuner. Those without
// a tuned_frequency are left as they are.
Tuner *tuner_new(const GPtrArray *sampled);
void tuner_free(Tuner *tuner);

// `index` is into `sampled`.
void tuner_count_sample(Tuner *tuner, size_t index);

// Call it when records were lost or throttled, which a period that is too short would cause.
void tuner_note_overload(Tuner *tuner);

// Fits the hardware events' periods to their counters: all of them at the end of a batch, and
// otherwise those that still have their first period, or that may give far too many samples.
void tuner_follow_counters(Tuner *tuner, bool is_batch_end);

// Gives the clocks new random periods. Their samples are weighted by the current period, so call it
// right after a drain.
void tuner_randomize_clocks(Tuner *tuner);
