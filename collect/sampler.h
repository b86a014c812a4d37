// The events that a collector's options ask for, open and writing to rings. Not thread-safe.
#pragma once

#include "collect/batch/sample_window.h"
#include "collect/options.h"
#include "collect/perf/rings.h"

typedef struct Sampler Sampler;

// Opens them, and makes `epoll_fd` readable when the rings fill. Events that the
// machine lacks are passed over with a notice, but there must be one to sample, or a histogram.
Sampler *sampler_open(const CollectorOptions *options, int epoll_fd, GError **error);
void sampler_close(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_close)

// Until this call only mappings and tasks are recorded.
void sampler_enable(Sampler *sampler);

const GPtrArray *sampler_notices(const Sampler *sampler);

// See rings_drain(). The handler gets a sample's event as the index of its WindowEvent. A
// histogram's values come as samples too.
void sampler_drain(Sampler *sampler, int64_t until_ns, RecordHandler handle, void *context);

// Counts a sample that had to be dropped.
void sampler_count_lost(Sampler *sampler, size_t event);

// Gives the window its events, with what they counted and lost since the last call, and notices.
// Scales the weights of multiplexed events, and fits the periods of hardware events to their rates.
void sampler_close_window(Sampler *sampler, SampleWindow *window);

// Draws new periods for the clocks. Call it right after a drain.
void sampler_retune(Sampler *sampler);

// Whether CPUs have come or gone, or a busy PMU is free now, so that the sampler must be opened
// again.
bool sampler_is_stale(Sampler *sampler);
