// Decides which queries run, so that together they stay within one memory budget and light ones
// never wait for heavy ones. Any thread may call it.
//
// No one can tell beforehand what a query will cost, so each starts as light. One that runs for
// long becomes heavy, and if too many are, it is stopped and waits to start again. When the
// process has grown past the budget, all but the oldest query are stopped in the same way; that one
// is refused if it passes the budget alone.
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "store/query_monitor.h"

enum {
    SCHEDULER_HEAVY_MAX = 4,
    SCHEDULER_THREADS = SCHEDULER_HEAVY_MAX + 2, // that should call scheduler_take()
};

typedef struct Scheduler Scheduler;

typedef enum {
    TASK_RUNNING,
    TASK_PREEMPTED,
    TASK_TOO_LARGE,
} TaskState;

typedef struct {
    QueryMonitor monitor; // for the query's setting
    bool is_heavy;
    bool is_never_preempted; // it needs little memory, or does not heed its monitor

    // The scheduler's own.
    bool was_preempted;
    TaskState state;
    Scheduler *scheduler;
    int64_t began_ns;
    int64_t began_cpu_ns;
    int64_t check_due_ns;
} Task;

Scheduler *scheduler_new(uint64_t memory_max);
void scheduler_free(Scheduler *scheduler);

// The task is borrowed until it is removed or finished.
void scheduler_add(Scheduler *scheduler, Task *task);

// False if the task is not waiting.
bool scheduler_remove(Scheduler *scheduler, Task *task);

// Waits for a task that the calling thread may run. NULL after scheduler_stop().
Task *scheduler_take(Scheduler *scheduler);

// Call it once the run's memory is freed. False if the task was preempted and now waits again.
// If it was too large, *failure is replaced by the reason.
bool scheduler_finish(Scheduler *scheduler, Task *task, GError **failure);

void scheduler_stop(Scheduler *scheduler);
