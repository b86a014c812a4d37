#include "collect/samples/waits.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/batch/stack_transfer.h"
#include "collect/process/threads.h"

#define THREADS_MAX 100000

typedef enum {
    PHASE_RUNNING,
    PHASE_LEAVING, // between its sample and the switch record, which tells why
    PHASE_WAITING,
} WaitPhase;

typedef struct {
    uint32_t tid;
    WaitPhase phase;
    int64_t known_ns; // when the phase was last certain
    int64_t since_ns; // the time before this has been credited
    WaitReason reason;
    uint32_t task;
    uint32_t node;     // its leaf's index plus one; 0 if it has no stack
    uint64_t switches; // as /proc counted them during this wait; 0 until it has been asked
    bool was_dead;
    bool may_lack_event; // it started while the events were being opened, and has sent no record
} ThreadWait;

struct Waits {
    const Target *target;
    TaskFinder find_task;
    void *context;
    GHashTable *threads; // of ThreadWait, by tid
    GHashTable
        *original_threads; // the tids that --pid had before its events were opened; else NULL
    int64_t scanned_ns;    // older records may lack their partners on other CPUs
    int64_t lost_until_ns; // records up to then may be missing
    bool has_given_up;     // on a wait, in this window
    bool was_full;         // in this window
};

Waits *waits_new(const Target *target, TaskFinder find_task, void *context)
{
    Waits *waits = g_new(Waits, 1);

    *waits = (Waits){target, find_task, context, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    waits->original_threads = target->kind == TARGET_PIDS ? threads_list(target) : NULL;
    return waits;
}

void waits_free(Waits *waits)
{
    g_hash_table_unref(waits->threads);
    g_clear_pointer(&waits->original_threads, g_hash_table_unref);
    g_free(waits);
}

// NULL if there is no room for it.
static ThreadWait *get_thread(Waits *waits, uint32_t tid)
{
    ThreadWait *wait = g_hash_table_lookup(waits->threads, GUINT_TO_POINTER(tid));

    if (wait == NULL && g_hash_table_size(waits->threads) < THREADS_MAX) {
        wait = g_new0(ThreadWait, 1);
        wait->tid = tid;
        g_hash_table_insert(waits->threads, GUINT_TO_POINTER(tid), wait);
    }
    waits->was_full |= wait == NULL;
    return wait;
}

// Returns NULL for a record that cannot be followed. The idle tasks and all tasks outside this pid
// namespace have the tid 0, and a thread that has been reaped has -1.
static ThreadWait *thread_of(Waits *waits, const Record *record)
{
    bool counts = (int32_t)record->tid > 0 && record->time_ns >= waits->scanned_ns;

    return counts ? get_thread(waits, record->tid) : NULL;
}

static void enter(ThreadWait *wait, WaitPhase phase, int64_t now_ns)
{
    *wait = (ThreadWait){.tid = wait->tid, .phase = phase, .known_ns = now_ns, .since_ns = now_ns};
}

static bool may_have_missed_records(const Waits *waits, const ThreadWait *wait)
{
    return wait->known_ns < waits->lost_until_ns;
}

static void credit(ThreadWait *wait, SampleWindow *window, uint32_t series, int64_t now_ns)
{
    bool lacks_stack = wait->reason == WAIT_BLOCKED && wait->node == 0;
    StackNode leaf = {wait->node, CODE_WAIT, lacks_stack ? WAIT_STACK_LOST : wait->reason};

    if (now_ns > wait->since_ns) {
        sample_window_add_sample(window, series, wait->task, sample_window_add_node(window, &leaf),
                                 (uint64_t)(now_ns - wait->since_ns));
        wait->since_ns = now_ns;
    }
}

// Starts afresh from what /proc says, which does not include a stack.
static void reset_from_status(Waits *waits, SampleWindow *window, ThreadWait *wait,
                              ThreadStatus status, WaitReason reason, int64_t now_ns)
{
    bool may_lack_event = wait->may_lack_event;

    enter(wait, status.state == THREAD_BLOCKED ? PHASE_WAITING : PHASE_RUNNING, now_ns);
    wait->may_lack_event = may_lack_event;
    if (wait->phase == PHASE_WAITING) {
        wait->reason = reason;
        wait->task = waits->find_task(waits->context, window, status.pid, wait->tid);
        wait->switches = status.switches;
    }
}

static void add_unknown_threads(Waits *waits, SampleWindow *window, GHashTable *tids,
                                int64_t now_ns)
{
    GHashTableIter iterator;
    void *tid = NULL;

    for (g_hash_table_iter_init(&iterator, tids); g_hash_table_iter_next(&iterator, &tid, NULL);) {
        ThreadWait *wait = g_hash_table_contains(waits->threads, tid)
                               ? NULL
                               : get_thread(waits, GPOINTER_TO_UINT(tid));
        if (wait != NULL) {
            wait->may_lack_event = waits->original_threads != NULL &&
                                   !g_hash_table_contains(waits->original_threads, tid);
            reset_from_status(waits, window, wait, threads_read_status(wait->tid), WAIT_FROM_BEFORE,
                              now_ns);
        }
    }
}

void waits_scan(Waits *waits, SampleWindow *window)
{
    waits->scanned_ns = waits->lost_until_ns = clock_monotonic_ns();
    g_autoptr(GHashTable) tids = threads_list(waits->target);

    add_unknown_threads(waits, window, tids, waits->scanned_ns);
}

void waits_begin(Waits *waits, const Record *record, uint32_t task, uint32_t node)
{
    ThreadWait *wait = thread_of(waits, record);

    if (wait != NULL) {
        enter(wait, PHASE_LEAVING, record->time_ns);
        wait->task = task;
        wait->node = node + 1;
    }
}

static void switch_out(Waits *waits, SampleWindow *window, ThreadWait *wait, const Record *record)
{
    if (wait->phase != PHASE_LEAVING || may_have_missed_records(waits, wait)) {
        enter(wait, PHASE_RUNNING, record->time_ns);
        if (sample_window_is_overfull(window)) {
            return;
        }
        wait->task = waits->find_task(waits->context, window, record->pid, record->tid);
    }
    wait->phase = PHASE_WAITING;
    wait->reason = record->context_switch.is_preempted ? WAIT_FOR_CPU : WAIT_BLOCKED;
}

static void switch_in(Waits *waits, SampleWindow *window, uint32_t series, ThreadWait *wait,
                      int64_t now_ns)
{
    if (wait->phase == PHASE_WAITING && may_have_missed_records(waits, wait)) {
        waits->has_given_up = true;
    } else if (wait->phase == PHASE_WAITING) {
        credit(wait, window, series, now_ns);
    }
    enter(wait, PHASE_RUNNING, now_ns);
}

void waits_handle(Waits *waits, SampleWindow *window, uint32_t series, const Record *record)
{
    ThreadWait *wait = record->type == RECORD_SWITCH ? thread_of(waits, record) : NULL;

    if (wait != NULL && record->context_switch.is_out) {
        switch_out(waits, window, wait, record);
    } else if (wait != NULL) {
        switch_in(waits, window, series, wait, record->time_ns);
    } else if (record->type == RECORD_LOST || record->type == RECORD_GAP) {
        waits->lost_until_ns = MAX(waits->lost_until_ns, record->time_ns);
    } else if (record->type == RECORD_FORK ||
               (record->type == RECORD_COMM && record->comm.is_exec)) {
        // The tid may have belonged to a thread that has exited, whose last switch looked like a
        // wait.
        g_hash_table_remove(waits->threads, GUINT_TO_POINTER(record->tid));
    }
}

static gboolean sweep_thread(void *tid, void *pointer, void *unused)
{
    ThreadWait *wait = pointer;
    bool was_dead = wait->was_dead;

    wait->was_dead = getpgid(GPOINTER_TO_INT(tid)) < 0 && errno == ESRCH;
    return was_dead && wait->was_dead;
}

void waits_sweep(Waits *waits)
{
    g_hash_table_foreach_remove(waits->threads, sweep_thread, NULL);
}

// If a thread is blocked and its count of switches has not changed, it is still in the same wait.
static void verify_with_proc(Waits *waits, SampleWindow *window, ThreadWait *wait, int64_t now_ns)
{
    ThreadStatus status = threads_read_status(wait->tid);

    if (status.state == THREAD_BLOCKED && status.switches == wait->switches) {
        wait->known_ns = now_ns;
    } else {
        waits->has_given_up |= wait->phase == PHASE_WAITING;
        reset_from_status(waits, window, wait, status, WAIT_STACK_LOST, now_ns);
    }
}

// The switch with which a thread exits looks like the start of a wait, so /proc is asked once for
// each wait. A thread that woke and exited only after the drain is credited when its switch is
// read.
static bool is_alive(ThreadWait *wait)
{
    if (wait->switches == 0) {
        ThreadStatus status = threads_read_status(wait->tid);
        wait->switches = status.state != THREAD_GONE ? status.switches : 0;
        return status.state != THREAD_GONE;
    }
    return true;
}

// Threads that have exited are left to the sweep, because their last records may still be unread.
static gboolean has_left(void *tid, void *wait, void *members)
{
    return !g_hash_table_contains(members, tid) &&
           threads_read_status(GPOINTER_TO_UINT(tid)).state != THREAD_GONE;
}

// Threads join and leave a cgroup without a record.
static void follow_cgroup(Waits *waits, SampleWindow *window, int64_t now_ns)
{
    g_autoptr(GHashTable) members = threads_list(waits->target);

    g_hash_table_foreach_remove(waits->threads, has_left, members);
    add_unknown_threads(waits, window, members, now_ns);
}

static void add_notices(Waits *waits, SampleWindow *window)
{
    if (waits->has_given_up) {
        g_ptr_array_add(window->notices,
                        "off-cpu's totals are too low: waits during which records were lost are "
                        "left out; narrow the target, or use --call-graph fp or none");
    }
    if (waits->was_full) {
        g_ptr_array_add(window->notices, "off-cpu's totals are too low: it follows at "
                                         "most " G_STRINGIFY(THREADS_MAX) " threads");
    }
    waits->has_given_up = waits->was_full = false;
}

static bool find_series(const SampleWindow *window, uint32_t *series)
{
    for (*series = 0; *series < window->events->len; ++*series) {
        const WindowEvent *event = &g_array_index(window->events, WindowEvent, *series);
        if (event->has_samples && strcmp(event->name, "off-cpu") == 0) {
            return true;
        }
    }
    return false;
}

void waits_end_window(Waits *waits, SampleWindow *window, int64_t now_ns)
{
    uint32_t series = 0;
    GHashTableIter iterator;
    ThreadWait *wait = NULL;

    if (!find_series(window, &series)) {
        return;
    }
    if (waits->target->kind == TARGET_CGROUP) {
        follow_cgroup(waits, window, now_ns);
    }
    g_hash_table_iter_init(&iterator, waits->threads);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&wait)) {
        if (may_have_missed_records(waits, wait) || wait->may_lack_event) {
            verify_with_proc(waits, window, wait, now_ns);
        }
        if (wait->phase == PHASE_WAITING && is_alive(wait)) {
            credit(wait, window, series, now_ns);
        }
    }
    add_notices(waits, window);
}

void waits_begin_window(Waits *waits, const SampleWindow *ended, SampleWindow *next)
{
    g_autoptr(StackTransfer) transfer = stack_transfer_new(ended, next);
    GHashTableIter iterator;
    ThreadWait *wait = NULL;

    g_hash_table_iter_init(&iterator, waits->threads);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&wait)) {
        if (wait->phase != PHASE_RUNNING) {
            wait->task = sample_window_add_task(next, tuple_table_at(ended->tasks, wait->task));
            wait->node = stack_transfer_copy(transfer, wait->node);
        }
    }
}
