// Turns a request for a capture into the options of its collector, or refuses it.
#pragma once

#include "agent/capture/capture_policy.h"

// Fills in `options`, which come from collector_options_new(false). The host name, labels and
// limits on symbols are copied from `own`, the agent's options, and the target is kept within the
// agent's. The request must outlive the options. Thread-safe.
bool capture_plan(CollectorOptions *options, const Pfleet__CaptureRequest *request,
                  const CapturePolicy *policy, const CollectorOptions *own, GError **error);

// The highest rate in Hz that a capture takes by default. With every CPU busy, it then uses about a
// third of the agent's quota, which is counted in CPUs.
uint64_t capture_affordable_rate(double cpu_quota, size_t cpu_count, size_t event_count);
