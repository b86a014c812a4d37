// How often an event is sampled.
#pragma once

#include "agent/perf/event.h"

// A period for about `frequency` samples a second, off by a random 1 to 3%. At a whole number of
// hertz a sampler would meet a once-a-second job at the same point every time, or never.
uint64_t period_detuned_ns(uint64_t frequency, GRand *random);

// The period of a software event or tracepoint when none is given. They cannot be sampled by
// frequency: the kernel then misjudges bursts, and the weights add up to many times the truth.
uint64_t period_default(const Event *event);
