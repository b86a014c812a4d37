// How often an event is sampled.
#pragma once

#include "collect/events/event.h"

// A period for about `frequency` samples a second, off by a random 1 to 3%. At a whole number of
// hertz a sampler would meet a once-a-second job at the same point every time, or never.
uint64_t period_jittered_ns(uint64_t frequency, GRand *random);

// The period of a software event or tracepoint when none is given. They cannot be sampled by
// frequency: the kernel then misjudges bursts, and the weights add up to many times the truth.
uint64_t period_default(const Event *event);

// The fixed period of a hardware event, which follows the event's rate.
typedef struct {
    uint64_t frequency; // of the samples that are wanted on the busiest CPU
    uint64_t period;
    double peak_rate; // events a second on that CPU, decaying with each update; 0 before the first
} PeriodTuning;

// Starts as for an event that happens in every cycle.
PeriodTuning period_tuning_start(uint64_t frequency);

// Takes the events a second that the busiest CPU had since the last update. Returns whether the
// period has changed.
bool period_tuning_update(PeriodTuning *tuning, double rate);
