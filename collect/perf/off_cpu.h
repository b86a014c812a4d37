// Checks the requirements of the event off-cpu. To the kernel it is context-switches, with switch
// records.
#pragma once

#include "collect/perf/open_event.h"

// Fails, with a hint, unless the event can be recorded in this way. `sampling` is NULL for a
// counter.
bool off_cpu_check(const Event *event, const Sampling *sampling, const Target *target,
                   GError **error);
