#include "aggregator/queries/scheduler.h"

#include <time.h>

#include "aggregator/queries/memory.h"
#include "base/clock.h"

// A query becomes heavy after so much CPU time, or after so much time on the clock. The second
// limit is for ClickHouse, whose queries use another machine's CPU.
#define LIGHT_CPU_NS (300 * NS_PER_MS)
#define LIGHT_WALL_NS (3 * NS_PER_SECOND)

#define CHECK_INTERVAL_NS (2 * NS_PER_MS)

struct Scheduler {
    int64_t memory_max;

    GMutex lock;
    GCond changed;
    GQueue light; // these two hold the tasks that wait
    GQueue heavy;
    GQueue running;          // the oldest first
    int64_t memory_baseline; // the process's memory the last time that no query was running
    bool is_reclaiming;      // the oldest query waits for the others to free their memory
    bool is_memory_tight;    // heavy queries run one at a time, until the scheduler is idle
    bool is_stopping;
};

Scheduler *scheduler_new(uint64_t memory_max)
{
    Scheduler *scheduler = g_new0(Scheduler, 1);

    scheduler->memory_max = (int64_t)MIN(memory_max, INT64_MAX);
    g_mutex_init(&scheduler->lock);
    g_cond_init(&scheduler->changed);
    return scheduler;
}

void scheduler_free(Scheduler *scheduler)
{
    g_queue_clear(&scheduler->light);
    g_queue_clear(&scheduler->heavy);
    g_cond_clear(&scheduler->changed);
    g_mutex_clear(&scheduler->lock);
    g_free(scheduler);
}

static int64_t thread_cpu_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

// The caller holds the lock, here and in every function below that does not take it.
static unsigned count_heavy_running(const Scheduler *scheduler)
{
    unsigned count = 0;

    for (const GList *link = scheduler->running.head; link != NULL; link = link->next) {
        count += ((const ScheduledTask *)link->data)->is_heavy;
    }
    return count;
}

static bool has_room_for_heavy(const Scheduler *scheduler)
{
    return count_heavy_running(scheduler) < (scheduler->is_memory_tight ? 1 : SCHEDULER_HEAVY_MAX);
}

// The oldest running task, other than `except`, that can be preempted. May be NULL.
static const ScheduledTask *oldest_preemptible(const Scheduler *scheduler,
                                               const ScheduledTask *except)
{
    for (const GList *link = scheduler->running.head; link != NULL; link = link->next) {
        const ScheduledTask *task = link->data;
        if (!task->is_never_preempted && task != except) {
            return task;
        }
    }
    return NULL;
}

static bool is_over_budget(const Scheduler *scheduler)
{
    return memory_in_use() - scheduler->memory_baseline > scheduler->memory_max;
}

static ScheduledTaskState check_time(const Scheduler *scheduler, ScheduledTask *task)
{
    if (task->is_heavy || (thread_cpu_ns() - task->began_cpu_ns < LIGHT_CPU_NS &&
                           clock_monotonic_ns() - task->began_ns < LIGHT_WALL_NS)) {
        return TASK_RUNNING;
    }
    bool may_go_on = scheduler->heavy.length == 0 && has_room_for_heavy(scheduler);

    task->is_heavy = true;
    return may_go_on ? TASK_RUNNING : TASK_PREEMPTED;
}

// Memory is measured for the whole process, so a query is known to be too large only if it runs
// alone. A light query that is preempted may not have been the cause. It therefore stays light the
// first time, and becomes heavy the second.
static ScheduledTaskState check_memory(Scheduler *scheduler, ScheduledTask *task)
{
    if (!is_over_budget(scheduler)) {
        return TASK_RUNNING;
    }
    scheduler->is_memory_tight = true;
    if (oldest_preemptible(scheduler, NULL) != task) {
        task->is_heavy |= task->was_preempted;
        return TASK_PREEMPTED;
    }
    scheduler->is_reclaiming = true;
    while (oldest_preemptible(scheduler, task) != NULL && is_over_budget(scheduler)) {
        g_cond_wait(&scheduler->changed, &scheduler->lock);
    }
    scheduler->is_reclaiming = false;
    g_cond_broadcast(&scheduler->changed);
    bool is_alone = oldest_preemptible(scheduler, task) == NULL;
    return is_alone && is_over_budget(scheduler) ? TASK_TOO_LARGE : TASK_RUNNING;
}

static bool may_continue(QueryMonitor *monitor)
{
    ScheduledTask *task = (ScheduledTask *)monitor;

    if (task->state == TASK_RUNNING && clock_monotonic_ns() >= task->check_due_ns) {
        G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&task->scheduler->lock);
        task->state = check_time(task->scheduler, task);
        if (task->state == TASK_RUNNING) {
            task->state = check_memory(task->scheduler, task);
        }
        task->check_due_ns = clock_monotonic_ns() + CHECK_INTERVAL_NS;
    }
    return task->state == TASK_RUNNING;
}

static void enqueue(Scheduler *scheduler, ScheduledTask *task)
{
    if (task->is_heavy) {
        g_queue_push_tail(&scheduler->heavy, task);
    } else if (task->is_never_preempted) {
        g_queue_push_head(&scheduler->light, task); // the others may turn out heavy
    } else {
        g_queue_push_tail(&scheduler->light, task);
    }
}

void scheduler_add(Scheduler *scheduler, ScheduledTask *task)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scheduler->lock);

    task->scheduler = scheduler;
    task->monitor.may_continue = task->is_never_preempted ? NULL : may_continue;
    enqueue(scheduler, task);
    g_cond_broadcast(&scheduler->changed);
}

bool scheduler_remove(Scheduler *scheduler, ScheduledTask *task)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scheduler->lock);

    return g_queue_remove(&scheduler->light, task) || g_queue_remove(&scheduler->heavy, task);
}

// Heavy tasks go first. They cannot starve the light ones, because their limit leaves threads free.
static ScheduledTask *pop_runnable(Scheduler *scheduler)
{
    const ScheduledTask *light = g_queue_peek_head(&scheduler->light);

    if (scheduler->is_reclaiming) {
        return light != NULL && light->is_never_preempted ? g_queue_pop_head(&scheduler->light)
                                                          : NULL;
    }
    bool is_for_heavy = scheduler->heavy.length > 0 && has_room_for_heavy(scheduler);
    return g_queue_pop_head(is_for_heavy ? &scheduler->heavy : &scheduler->light);
}

ScheduledTask *scheduler_take(Scheduler *scheduler)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scheduler->lock);
    ScheduledTask *task = NULL;

    while (!scheduler->is_stopping && (task = pop_runnable(scheduler)) == NULL) {
        g_cond_wait(&scheduler->changed, &scheduler->lock);
    }
    if (task == NULL) {
        return NULL;
    }
    if (scheduler->running.length == 0) {
        scheduler->memory_baseline = memory_in_use();
    }
    g_queue_push_tail(&scheduler->running, task);
    task->state = TASK_RUNNING;
    task->began_ns = clock_monotonic_ns();
    task->began_cpu_ns = thread_cpu_ns();
    task->check_due_ns = task->began_ns + CHECK_INTERVAL_NS;
    return task;
}

bool scheduler_finish(Scheduler *scheduler, ScheduledTask *task, GError **failure)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scheduler->lock);
    bool must_run_again = task->state == TASK_PREEMPTED && !task->monitor.is_cancelled;

    g_queue_remove(&scheduler->running, task);
    if (must_run_again) {
        task->was_preempted = true;
        task->monitor.percent = 0;
        enqueue(scheduler, task);
    } else if (task->state == TASK_TOO_LARGE) {
        g_clear_error(failure);
        error_set(failure, ERROR_FAILED,
                  "the query needs more than the %s bytes of memory that the aggregator has for "
                  "queries\nhint: use fewer keys, or ask for less, with --since, --until or "
                  "--host; or raise the aggregator's --query-memory",
                  sum_format_grouped((Sum)scheduler->memory_max).text);
    }
    if (scheduler->running.length + scheduler->light.length + scheduler->heavy.length == 0) {
        scheduler->is_memory_tight = false;
    }
    g_cond_broadcast(&scheduler->changed);
    return !must_run_again;
}

void scheduler_stop(Scheduler *scheduler)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scheduler->lock);

    scheduler->is_stopping = true;
    g_cond_broadcast(&scheduler->changed);
}
