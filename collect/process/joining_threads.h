// Finds the threads that join a cgroup from outside, for a target that follows the cgroup's threads
// one by one. Such a thread has no events until they are opened again. Not thread-safe.
#pragma once

#include "collect/perf/record.h"
#include "collect/target/target.h"

typedef struct Joiners Joiners;

// Call it just before the events are opened. The directory must outlive the result.
Joiners *joiners_new(const char *directory);
void joiners_free(Joiners *joiners);

// Call these before each drain, and with each of its records.
void joiners_look(Joiners *joiners, int64_t now_ns);
void joiners_handle(Joiners *joiners, const Record *record);

// After a drain: whether a thread has joined.
bool joiners_found(const Joiners *joiners);
