#include "aggregator/workers.h"

#include <sys/eventfd.h>

#include "aggregator/query/query.h"
#include "aggregator/quota.h"
#include "base/clock.h"
#include "base/error.h"

enum {
    WORKER_COUNT = 4,
    JOBS_MAX = 64,
    JOBS_PER_PEER_MAX = WORKER_COUNT / 2,
};

#define QUERY_SIZE_MAX MIB
#define QUERY_TIME_NS (60 * NS_PER_SECOND)

typedef struct {
    Ticket ticket;
    GBytes *query;
    QuerySetting setting;
    GBytes *reply; // the outcome is one of these two
    GError *failure;
} Job;

typedef struct {
    Workers *workers;
    Store *store;
    GThread *thread;
} Worker;

struct Workers {
    Worker all[WORKER_COUNT];
    GAsyncQueue *waiting;
    GAsyncQueue *finished;
    int done_fd;
    Quota *quota;
    size_t job_count;
};

static void job_free(void *data)
{
    Job *job = data;

    g_bytes_unref(job->query);
    g_bytes_unref(job->reply);
    g_clear_error(&job->failure);
    g_free(job);
}

static GBytes *run_job(Store *store, const Job *job, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Pfleet__Query *query =
        message_unpack(arena, &pfleet__query__descriptor, g_bytes_get_data(job->query, NULL),
                       g_bytes_get_size(job->query), error);
    const Pfleet__Reply *reply =
        query != NULL ? query_answer(store, query, &job->setting, arena, error) : NULL;

    return reply != NULL ? message_compress(&reply->base) : NULL;
}

// Runs until it meets a job without a query.
static void *work(void *data)
{
    const Worker *worker = data;
    Workers *workers = worker->workers;
    Job *job = NULL;

    while ((job = g_async_queue_pop(workers->waiting))->query != NULL) {
        job->reply = run_job(worker->store, job, &job->failure);
        g_async_queue_push(workers->finished, job);
        eventfd_write(workers->done_fd, 1);
    }
    job_free(job);
    return NULL;
}

Workers *workers_new(const char *store_path, int done_fd, GError **error)
{
    Workers *workers = g_new0(Workers, 1);

    workers->done_fd = done_fd;
    workers->quota = quota_new(JOBS_PER_PEER_MAX);
    workers->waiting = g_async_queue_new_full(job_free);
    workers->finished = g_async_queue_new_full(job_free);
    for (Worker *worker = workers->all; worker < workers->all + WORKER_COUNT; worker++) {
        *worker = (Worker){workers, store_open(store_path, STORE_READ, error)};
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
    for (size_t i = 0; i < WORKER_COUNT && workers->all[i].store != NULL; i++) {
        g_async_queue_push_front(workers->waiting, g_new0(Job, 1));
        store_cancel(workers->all[i].store);
    }
    for (size_t i = 0; i < WORKER_COUNT && workers->all[i].store != NULL; i++) {
        g_thread_join(workers->all[i].thread);
        store_close(workers->all[i].store);
    }
    g_async_queue_unref(workers->finished);
    g_async_queue_unref(workers->waiting);
    quota_free(workers->quota);
    g_free(workers);
}

bool workers_submit(Workers *workers, const Ticket *ticket, const Pfleet__Query *query,
                    GError **error)
{
    if (protobuf_c_message_get_packed_size(&query->base) > QUERY_SIZE_MAX) {
        return fail(error, ERROR_INVALID, "the query is larger than 1 MiB\nhint: use globs");
    }
    if (workers->job_count == JOBS_MAX) {
        return fail(error, ERROR_FAILED,
                    "the aggregator is busy with %d queries\nhint: try again shortly", JOBS_MAX);
    }
    if (!quota_take(workers->quota, ticket, error)) {
        return false;
    }
    Job *job = g_new0(Job, 1);
    job->ticket = *ticket;
    job->query = message_pack(&query->base);
    job->setting = (QuerySetting){
        .default_range_ns = NS_PER_HOUR,
        .now_ns = clock_wall_ns(),
        .deadline_ns = clock_monotonic_ns() + QUERY_TIME_NS,
        .reply_size_max = REPLY_SIZE_MAX,
    };
    workers->job_count++;
    g_async_queue_push(workers->waiting, job);
    return true;
}

void workers_deliver(Workers *workers, Pager *pager)
{
    for (Job *job; (job = g_async_queue_try_pop(workers->finished)) != NULL; job_free(job)) {
        if (job->reply != NULL) {
            pager_start(pager, &job->ticket, job->reply);
        } else {
            ticket_refuse(&job->ticket, job->failure);
        }
        quota_release(workers->quota, &job->ticket);
        workers->job_count--;
    }
}
