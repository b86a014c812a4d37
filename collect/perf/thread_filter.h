// Tells which threads belong to a target, by following its forks and exits. An event that has to
// watch the whole host, as a probe does, uses this to drop other threads' samples. Its size is
// fixed.
#pragma once

#include "collect/perf/record.h"
#include "collect/target/target.h"

typedef struct ThreadFilter ThreadFilter;

// `places` are the target's; see target_places().
ThreadFilter *thread_filter_new(const Target *target, const GArray *places);
void thread_filter_free(ThreadFilter *thread_filter);

// Takes every record that is not a sample, in order of time.
void thread_filter_follow(ThreadFilter *thread_filter, const Record *record);

bool thread_filter_has(const ThreadFilter *thread_filter, uint32_t tid);
