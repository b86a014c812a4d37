#include "aggregator/queries/workers.h"

#include <malloc.h>
#include <sys/eventfd.h>

#include "aggregator/queries/scheduler.h"
#include "aggregator/server/quota.h"
#include "base/clock.h"
#include "base/error.h"
#include "query/query.h"

enum {
    WORKER_COUNT = SCHEDULER_THREADS,
    JOBS_MAX = 64,
    JOBS_PER_PEER_MAX = SCHEDULER_HEAVY_MAX / 2,
};

#define QUERY_SIZE_MAX MIB
#define QUERY_TIME_NS (60 * NS_PER_SECOND)
#define PROGRESS_INTERVAL_NS (400 * NS_PER_MS)

typedef struct {
    Task task;
    PendingRequest pending;
    AdminRequest *order; // one of these two
    GBytes *query;
    QuerySetting setting;
    int64_t progress_due_ns;
    GBytes *reply; // of a query that did not fail
    GError *failure;
} Job;

typedef struct {
    Workers *workers;
    Store *store;
    GThread *thread;
} Worker;

struct Workers {
    Worker all[WORKER_COUNT];
    Scheduler *scheduler;
    size_t reply_size_max;
    GAsyncQueue *finished;
    int done_fd;
    Quota *quota;
    GQueue unanswered; // every job, whichever queue or worker has it
};

static void job_free(void *data)
{
    Job *job = data;

    g_clear_pointer(&job->order, admin_request_free);
    g_bytes_unref(job->query);
    g_bytes_unref(job->reply);
    g_clear_error(&job->failure);
    g_free(job);
}

static GBytes *run_query(Store *store, const Job *job, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Pfleet__Query *query =
        message_unpack(arena, &pfleet__query__descriptor, g_bytes_get_data(job->query, NULL),
                       g_bytes_get_size(job->query), error);
    Pfleet__Reply *reply =
        query != NULL ? query_answer(store, query, &job->setting, arena, error) : NULL;

    if (reply != NULL && query->view == PFLEET__VIEW__HOSTS) {
        timekeeper_add_notice(job->pending.clock, reply, arena);
    }
    return reply != NULL ? message_compress(&reply->base) : NULL;
}

static void hand_back(Workers *workers, Job *job)
{
    g_async_queue_push(workers->finished, job);
    eventfd_write(workers->done_fd, 1);
}

// A query that has spent most of its time waiting is not to blame for running out of it.
static void blame_wait(Job *job)
{
    int64_t deadline_ns = job->setting.deadline_ns;

    if (job->failure != NULL && clock_monotonic_ns() > deadline_ns &&
        job->task.began_ns > deadline_ns - QUERY_TIME_NS / 2) {
        g_clear_error(&job->failure);
        error_set(&job->failure, ERROR_FAILED,
                  "the query ran out of time while it waited for other heavy queries\n"
                  "hint: try again shortly");
    }
}

static void run_job(Job *job, Store *store)
{
    // A run that was preempted may have left these.
    g_clear_pointer(&job->reply, g_bytes_unref);
    g_clear_error(&job->failure);

    if (job->order != NULL) {
        admin_request_run(job->order, store, &job->failure);
    } else {
        job->reply = run_query(store, job, &job->failure);
        blame_wait(job);
    }
    malloc_trim(0);
}

static void *work(void *data)
{
    const Worker *worker = data;
    Workers *workers = worker->workers;

    for (Job *job; (job = (Job *)scheduler_take(workers->scheduler)) != NULL;) {
        run_job(job, worker->store);
        if (scheduler_finish(workers->scheduler, &job->task, &job->failure)) {
            hand_back(workers, job);
        }
    }
    return NULL;
}

Workers *workers_new(Store *store, uint64_t memory_max, int done_fd, GError **error)
{
    Workers *workers = g_new0(Workers, 1);

    workers->done_fd = done_fd;
    workers->quota = quota_new(JOBS_PER_PEER_MAX);
    workers->scheduler = scheduler_new(memory_max);
    // A reply is packed and compressed after the scheduler's last look at its query.
    workers->reply_size_max = MIN(REPLY_SIZE_MAX, memory_max / 3);
    workers->finished = g_async_queue_new();
    for (Worker *worker = workers->all; worker < workers->all + WORKER_COUNT; worker++) {
        *worker = (Worker){workers, store_open_reader(store, error)};
        if (worker->store == NULL) {
            workers_free(workers);
            return NULL;
        }
        worker->thread = g_thread_new("query", work, worker);
    }
    return workers;
}

void workers_free(Workers *workers)
{
    scheduler_stop(workers->scheduler);
    for (size_t i = 0; i < WORKER_COUNT && workers->all[i].store != NULL; i++) {
        store_cancel(workers->all[i].store);
    }
    for (size_t i = 0; i < WORKER_COUNT && workers->all[i].store != NULL; i++) {
        g_thread_join(workers->all[i].thread);
        store_close(workers->all[i].store);
    }
    g_async_queue_unref(workers->finished);
    scheduler_free(workers->scheduler);
    g_queue_clear_full(&workers->unanswered, job_free);
    quota_free(workers->quota);
    g_free(workers);
}

bool workers_are_idle(const Workers *workers)
{
    return workers->unanswered.length == 0;
}

// These views read no samples. But the hosts of a long range take long to find.
static bool is_listing(const Pfleet__Query *query, int64_t now_ns)
{
    bool is_short = query->since == NULL || query->since->ns >= now_ns - NS_PER_DAY;

    return (query->view == PFLEET__VIEW__HOSTS && is_short) ||
           query->view == PFLEET__VIEW__CAPTURES;
}

// Listings have places of their own, so that other queries cannot keep them out.
static bool has_room(const Workers *workers, const Job *job, GError **error)
{
    bool is_light = job->task.is_never_preempted && !job->task.is_heavy;

    return workers->unanswered.length < (is_light ? 2 * JOBS_MAX : JOBS_MAX) ||
           fail(error, ERROR_FAILED,
                "the aggregator is busy with %d queries\nhint: try again shortly", JOBS_MAX);
}

// Takes over what the job points to.
static bool submit(Workers *workers, Job fields, GError **error)
{
    Job *job = g_memdup2(&fields, sizeof fields);

    if (!has_room(workers, job, error) || !quota_take(workers->quota, &job->pending, error)) {
        job_free(job);
        return false;
    }
    job->setting = (QuerySetting){
        .default_range_ns = NS_PER_HOUR,
        .now_ns = timekeeper_read(job->pending.clock).now_ns,
        .deadline_ns = clock_monotonic_ns() + QUERY_TIME_NS,
        .reply_size_max = workers->reply_size_max,
        .monitor = &job->task.monitor,
    };
    job->progress_due_ns = clock_monotonic_ns() + PROGRESS_INTERVAL_NS;
    g_queue_push_tail(&workers->unanswered, job);
    scheduler_add(workers->scheduler, &job->task);
    return true;
}

bool workers_submit(Workers *workers, const PendingRequest *pending, const Pfleet__Query *query,
                    GError **error)
{
    if (protobuf_c_message_get_packed_size(&query->base) > QUERY_SIZE_MAX) {
        return fail(error, ERROR_INVALID, "the query is larger than 1 MiB\nhint: use globs");
    }
    Task task = {.is_never_preempted = is_listing(query, timekeeper_read(pending->clock).now_ns)};

    return submit(workers, (Job){task, *pending, .query = message_pack(&query->base)}, error);
}

bool workers_submit_order(Workers *workers, const PendingRequest *pending, AdminRequest *order,
                          GError **error)
{
    Task task = {.is_heavy = true, .is_never_preempted = true};

    return submit(workers, (Job){task, *pending, order}, error);
}

static void cancel(Workers *workers, Job *job)
{
    job->task.monitor.is_cancelled = true;
    if (scheduler_remove(workers->scheduler, &job->task)) {
        hand_back(workers, job);
    }
}

void workers_cancel(Workers *workers, const PendingRequest *pending)
{
    for (GList *link = workers->unanswered.head; link != NULL; link = link->next) {
        Job *job = link->data;
        if (pending_request_equal(&job->pending, pending)) {
            cancel(workers, job);
        }
    }
}

static void answer(Job *job, Pager *pager)
{
    if (job->task.monitor.is_cancelled && job->failure == NULL) {
        error_set(&job->failure, ERROR_FAILED, "the query was cancelled");
    }
    if (job->failure != NULL) {
        pending_request_refuse(&job->pending, job->failure);
    } else if (job->order != NULL) {
        pending_request_answer(&job->pending, admin_request_answer(job->order));
    } else {
        pager_start(pager, &job->pending, job->reply);
    }
}

static void send_progress(Workers *workers)
{
    int64_t now_ns = clock_monotonic_ns();

    for (GList *link = workers->unanswered.head; link != NULL; link = link->next) {
        Job *job = link->data;
        if (now_ns < job->progress_due_ns) {
            continue;
        }
        job->progress_due_ns = now_ns + PROGRESS_INTERVAL_NS;
        if (!pending_request_progress(&job->pending, job->task.monitor.percent)) {
            cancel(workers, job);
        }
    }
}

void workers_deliver(Workers *workers, Pager *pager)
{
    for (Job *job; (job = g_async_queue_try_pop(workers->finished)) != NULL; job_free(job)) {
        answer(job, pager);
        quota_release(workers->quota, &job->pending);
        g_queue_remove(&workers->unanswered, job);
    }
    send_progress(workers);
}
