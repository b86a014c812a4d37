// The sample source that opens perf events and reads their ring buffers.
#pragma once

#include "collect/source/sample_source.h"

// An event that the machine lacks is skipped with a notice, but opening fails unless there is one
// to sample, or a histogram. A histogram's values are handed over as samples.
extern const SampleSourceType perf_source_type;
