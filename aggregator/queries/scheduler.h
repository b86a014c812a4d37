// Decides which queries run, so that together they stay within one memory budget and light ones
// never wait for heavy ones. Any thread may call it.
//
// The cost of a query is not known beforehand, so each starts as light. One that runs for long
// becomes heavy. If too many are heavy already, it is preempted: it stops, frees its memory, and
// waits to start again from the beginning. When the process has grown past the memory budget, all
// but the oldest query are preempted. The oldest is refused if it passes the budget alone.
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "store/query_monitor.h"

enum {
    SCHEDULER_HEAVY_MAX = 4,
    SCHEDULER_THREADS = SCHEDULER_HEAVY_MAX + 2, // how many should call scheduler_take()
};

typedef struct Scheduler Scheduler;

typedef enum {
    TASK_RUNNING,
    TASK_PREEMPTED,
    TASK_TOO_LARGE,
} ScheduledTaskState;

typedef struct {
    QueryMonitor monitor; // for the QuerySetting; it is first so that it can be cast to the task
    bool is_heavy;
    bool is_never_preempted; // it needs little memory, or never checks its monitor

    // The rest is private to the scheduler.
    bool was_preempted;
    ScheduledTaskState state;
    Scheduler *scheduler;
    int64_t began_ns;
    int64_t began_cpu_ns;
    int64_t check_due_ns;
} ScheduledTask;

Scheduler *scheduler_new(uint64_t memory_max);
void scheduler_free(Scheduler *scheduler);

// The task is borrowed until it is removed or finished.
void scheduler_add(Scheduler *scheduler, ScheduledTask *task);

// Takes a task out of the queue. Returns false if it was not waiting there.
bool scheduler_remove(Scheduler *scheduler, ScheduledTask *task);

// Waits for a task that the calling thread may run. NULL after scheduler_stop().
ScheduledTask *scheduler_take(Scheduler *scheduler);

// Ends a run of the task. Call it after the run's memory is freed. Returns false if the task was
// preempted and now waits again. If it needed too much memory, *failure is replaced by that reason.
bool scheduler_finish(Scheduler *scheduler, ScheduledTask *task, GError **failure);

void scheduler_stop(Scheduler *scheduler);
