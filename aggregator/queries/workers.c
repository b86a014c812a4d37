#include "aggregator/queries/workers.h"

#include <malloc.h>
#include <sys/eventfd.h>

#include "aggregator/queries/scheduler.h"
#include "aggregator/server/request_limit.h"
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
    ScheduledTask task;
    PendingRequest pending;
    AdminRequest *admin; // either this or `query` is set
    GBytes *query;
    QuerySetting setting;
    int64_t progress_due_ns;
    GBytes *reply; // of a query that did not fail
    GError *failure;
} QueryJob;

typedef struct {
    Workers *workers;
    Store *store;
    GThread *thread;
} QueryWorker;

struct Workers {
    QueryWorker all[WORKER_COUNT];
    Scheduler *scheduler;
    size_t reply_size_max;
    GAsyncQueue *finished;
    int done_fd;
    RequestLimit *request_limit;
    GQueue unanswered; // every job that is waiting, running, or finished and not yet delivered
};

static void job_free(void *data)
{
    QueryJob *job = data;

    g_clear_pointer(&job->admin, admin_request_free);
    g_bytes_unref(job->query);
    g_bytes_unref(job->reply);
    g_clear_error(&job->failure);
    g_free(job);
}

static GBytes *run_query(Store *store, const QueryJob *job, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Pfleet__Query *query =
        message_unpack(arena, &pfleet__query__descriptor, g_bytes_get_data(job->query, NULL),
                       g_bytes_get_size(job->query), error);
    Pfleet__Reply *reply =
        query != NULL ? query_answer(store, query, &job->setting, arena, error) : NULL;

    if (reply != NULL && query->view == PFLEET__VIEW__HOSTS) {
        fleet_clock_add_notice(job->pending.clock, reply, arena);
    }
    return reply != NULL ? message_compress(&reply->base) : NULL;
}

static void queue_for_delivery(Workers *workers, QueryJob *job)
{
    g_async_queue_push(workers->finished, job);
    eventfd_write(workers->done_fd, 1);
}

// A query that spent most of its time in the queue was not too large, so its error must not tell
// the user to ask for less.
static void explain_long_wait(QueryJob *job)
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

static void run_job(QueryJob *job, Store *store)
{
    // An earlier run of this job, which was preempted, may have left these.
    g_clear_pointer(&job->reply, g_bytes_unref);
    g_clear_error(&job->failure);

    if (job->admin != NULL) {
        admin_request_run(job->admin, store, &job->failure);
    } else {
        job->reply = run_query(store, job, &job->failure);
        explain_long_wait(job);
    }
    // The scheduler measures the process's resident memory, so freed pages must really go.
    malloc_trim(0);
}

static void *work(void *data)
{
    const QueryWorker *worker = data;
    Workers *workers = worker->workers;

    for (QueryJob *job; (job = (QueryJob *)scheduler_take(workers->scheduler)) != NULL;) {
        run_job(job, worker->store);
        if (scheduler_finish(workers->scheduler, &job->task, &job->failure)) {
            queue_for_delivery(workers, job);
        }
    }
    return NULL;
}

Workers *workers_new(Store *store, uint64_t memory_max, int done_fd, GError **error)
{
    Workers *workers = g_new0(Workers, 1);

    workers->done_fd = done_fd;
    workers->request_limit = request_limit_new(JOBS_PER_PEER_MAX);
    workers->scheduler = scheduler_new(memory_max);
    // The scheduler no longer watches a query while its reply is packed and compressed. So there
    // must be room for the reply and those two copies.
    workers->reply_size_max = MIN(REPLY_SIZE_MAX, memory_max / 3);
    workers->finished = g_async_queue_new();
    for (QueryWorker *worker = workers->all; worker < workers->all + WORKER_COUNT; worker++) {
        *worker = (QueryWorker){workers, store_open_reader(store, error)};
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
    request_limit_free(workers->request_limit);
    g_free(workers);
}

bool workers_are_idle(const Workers *workers)
{
    return workers->unanswered.length == 0;
}

// A listing reads no samples, so it is always light. The hosts of a long range are an exception,
// because they take long to find.
static bool is_listing(const Pfleet__Query *query, int64_t now_ns)
{
    bool is_short = query->since == NULL || query->since->ns >= now_ns - NS_PER_DAY;

    return (query->view == PFLEET__VIEW__HOSTS && is_short) ||
           query->view == PFLEET__VIEW__CAPTURES;
}

// The queue has extra room for listings, so that `pfleet hosts` works however busy the aggregator
// is.
static bool has_room(const Workers *workers, const QueryJob *job, GError **error)
{
    bool is_light = job->task.is_never_preempted && !job->task.is_heavy;

    return workers->unanswered.length < (is_light ? 2 * JOBS_MAX : JOBS_MAX) ||
           fail(error, ERROR_FAILED,
                "the aggregator is busy with %d queries\nhint: try again shortly", JOBS_MAX);
}

// Takes ownership of what `fields` points to, even if it fails.
static bool submit(Workers *workers, QueryJob fields, GError **error)
{
    QueryJob *job = g_memdup2(&fields, sizeof fields);

    if (!has_room(workers, job, error) ||
        !request_limit_take(workers->request_limit, &job->pending, error)) {
        job_free(job);
        return false;
    }
    job->setting = (QuerySetting){
        .default_range_ns = NS_PER_HOUR,
        .now_ns = fleet_clock_read(job->pending.clock).now_ns,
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
    ScheduledTask task = {.is_never_preempted =
                              is_listing(query, fleet_clock_read(pending->clock).now_ns)};

    return submit(workers, (QueryJob){task, *pending, .query = message_pack(&query->base)}, error);
}

bool workers_submit_admin(Workers *workers, const PendingRequest *pending, AdminRequest *admin,
                          GError **error)
{
    ScheduledTask task = {.is_heavy = true, .is_never_preempted = true};

    return submit(workers, (QueryJob){task, *pending, admin}, error);
}

static void cancel(Workers *workers, QueryJob *job)
{
    job->task.monitor.is_cancelled = true;
    if (scheduler_remove(workers->scheduler, &job->task)) {
        queue_for_delivery(workers, job);
    }
}

void workers_cancel(Workers *workers, const PendingRequest *pending)
{
    for (GList *link = workers->unanswered.head; link != NULL; link = link->next) {
        QueryJob *job = link->data;
        if (pending_request_equal(&job->pending, pending)) {
            cancel(workers, job);
        }
    }
}

static void answer(QueryJob *job, Pager *pager)
{
    if (job->task.monitor.is_cancelled && job->failure == NULL) {
        error_set(&job->failure, ERROR_FAILED, "the query was cancelled");
    }
    if (job->failure != NULL) {
        pending_request_refuse(&job->pending, job->failure);
    } else if (job->admin != NULL) {
        pending_request_answer(&job->pending, admin_request_answer(job->admin));
    } else {
        pager_start(pager, &job->pending, job->reply);
    }
}

static void send_progress(Workers *workers)
{
    int64_t now_ns = clock_monotonic_ns();

    for (GList *link = workers->unanswered.head; link != NULL; link = link->next) {
        QueryJob *job = link->data;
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
    for (QueryJob *job; (job = g_async_queue_try_pop(workers->finished)) != NULL; job_free(job)) {
        answer(job, pager);
        request_limit_release(workers->request_limit, &job->pending);
        g_queue_remove(&workers->unanswered, job);
    }
    send_progress(workers);
}
