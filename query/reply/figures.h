// The numbers that every view derives from a Reply in the same way.
#pragma once

#include "base/units.h"

// Returns 0 if `whole` is 0.
double percent_of(Sum part, Sum whole);

// The number of CPUs that are kept busy by `rate` units a second. NAN unless the unit is time.
double cores_of(const char *unit, double rate);

// The percentage of the selected hosts' samples that were lost. Nobody knows which process a lost
// sample belonged to, so the whole is `all`: those hosts' samples before any other selector
// applies. An older aggregator gives only `selected`.
double lost_percent(uint64_t lost, uint64_t selected, uint64_t all);
