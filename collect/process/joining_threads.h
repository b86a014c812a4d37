// Finds the threads that join a cgroup from outside, for a target that follows the cgroup's threads
// one by one. Such a thread has no events until they are opened again. Not thread-safe.
#pragma once

#include "collect/perf/record.h"
#include "collect/target/target.h"

typedef struct JoiningThreads JoiningThreads;

// Call it just before the events are opened. The directory must outlive the result.
JoiningThreads *joining_threads_new(const char *directory);
void joining_threads_free(JoiningThreads *joining_threads);

// Call these before each drain, and with each of its records.
void joining_threads_poll(JoiningThreads *joining_threads, int64_t now_ns);
void joining_threads_handle(JoiningThreads *joining_threads, const Record *record);

// After a drain: whether a thread has joined.
bool joining_threads_found(const JoiningThreads *joining_threads);
