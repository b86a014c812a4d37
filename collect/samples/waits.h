// Measures the time that each thread spends off the CPU, for the event off-cpu. Not thread-safe.
//
// A wait begins with a sample, which gives its stack, and ends with a switch record. One that spans
// windows is credited to each. Where records may have been lost a wait counts only if /proc proves
// that its thread has not run, so a loss makes totals too low, and never too high.
#pragma once

#include "collect/batch/sample_window.h"
#include "collect/perf/record.h"
#include "collect/target/target.h"

typedef struct Waits Waits;

// Gives a thread's number among the window's tasks.
typedef uint32_t (*TaskFinder)(void *context, SampleWindow *window, uint32_t pid, uint32_t tid);

// Call it before the events are opened. The target must outlive the result.
Waits *waits_new(const Target *target, TaskFinder find_task, void *context);
void waits_free(Waits *waits);

// Finds the threads that are already blocked. Call it whenever events have been enabled.
void waits_scan(Waits *waits, SampleWindow *window);

// Takes a sample of off-cpu, with the numbers that the window has given its task and its leaf.
void waits_begin(Waits *waits, const Record *record, uint32_t task, uint32_t node);

// Follows switches, losses and new threads. `series` matters only for a switch.
void waits_handle(Waits *waits, SampleWindow *window, uint32_t series, const Record *record);

// Forgets the threads that were already dead at the sweep before. Call it after draining.
void waits_sweep(Waits *waits);

// Credits the unfinished waits up to a monotonic time. The window must have its events.
void waits_end_window(Waits *waits, SampleWindow *window, int64_t now_ns);

// Copies the tasks and stacks of unfinished waits from the window that has ended into the next.
void waits_begin_window(Waits *waits, const SampleWindow *ended, SampleWindow *next);
