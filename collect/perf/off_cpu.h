// What the event off-cpu demands. To the kernel it is context-switches, with switch records.
#pragma once

#include "collect/perf/open_event.h"

// Fails, with the way out, unless it can be opened so. `sampling` is NULL for a counter.
bool off_cpu_check(const Event *event, const Sampling *sampling, const Target *target,
                   GError **error);
