// The kernel's filters on tracepoints and probes.
#pragma once

#include "collect/perf/event_set.h"

// Hands the kernel the event's filter. The error for one that it rejects lists the fields.
bool filter_install(const OpenEvent *event, const Target *target, GError **error);
