#include "aggregator/intake.h"

#include <sys/eventfd.h>

#include "aggregator/quota.h"
#include "aggregator/store/store.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

// A commit waits for the disk, so it pays to gather this much time's batches into one.
#define COMMIT_INTERVAL_NS (100 * NS_PER_MS)

// Trouble begins when nothing is finished for so long, and is over when nothing fails for so long.
#define PATIENCE_NS (5 * NS_PER_SECOND)

#define BACKLOG_BYTES_MAX (128 * MIB)

enum {
    JOBS_PER_PEER_MAX = 16
};

typedef struct {
    Ticket ticket;
    GBytes *request; // a batch's frame, or a packed Retire
    GStrv allowed;   // of a Retire only
    GStrv retired;
    GError *failure;
} Job;

struct Intake {
    GThread *thread;
    GAsyncQueue *waiting; // the intake itself marks the end
    GAsyncQueue *finished;
    int done_fd;

    // The thread's own.
    Store *store;
    bool is_closing;

    // The caller's own. Times are monotonic.
    Quota *quota;
    size_t backlog_bytes;
    int64_t progress_ns;
    int64_t trouble_ns; // when it was last seen; 0 if there is none
    bool last_succeeded;
};

static void job_free(void *data)
{
    Job *job = data;

    g_bytes_unref(job->request);
    g_strfreev(job->allowed);
    g_strfreev(job->retired);
    g_clear_error(&job->failure);
    g_free(job);
}

static bool run_job(Store *store, Job *job, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    size_t size = 0;
    const void *bytes = g_bytes_get_data(job->request, &size);

    if (job->allowed == NULL) {
        const Pfleet__Batch *batch = message_decompress(arena, &pfleet__batch__descriptor, bytes,
                                                        size, BATCH_SIZE_MAX, NULL);
        return store_add(store, batch, error);
    }
    const Pfleet__Retire *retire =
        message_unpack(arena, &pfleet__retire__descriptor, bytes, size, NULL);
    job->retired = store_retire(store, retire, job->allowed, error);
    return job->retired != NULL;
}

// NULL at the monotonic deadline, or when it is time to close.
static Job *next_job(Intake *intake, int64_t deadline_ns)
{
    uint64_t timeout_us = (uint64_t)clock_timeout_ms(deadline_ns) * 1000;
    void *item = intake->is_closing ? NULL : g_async_queue_timeout_pop(intake->waiting, timeout_us);

    intake->is_closing |= item == intake;
    return intake->is_closing ? NULL : item;
}

// The jobs of a group share a transaction, and so its fate.
static bool run_group(Intake *intake, Job *job, int64_t due_ns, GQueue *group, GError **error)
{
    for (; job != NULL; job = clock_monotonic_ns() < due_ns ? next_job(intake, due_ns) : NULL) {
        g_queue_push_tail(group, job);
        if (!run_job(intake->store, job, error)) {
            return false;
        }
    }
    return store_commit(intake->store, error);
}

static void finish_group(Intake *intake, GQueue *group, const GError *failure)
{
    // Those that wait would fail too, and each might take its time about it.
    for (Job *job; failure != NULL && (job = next_job(intake, 0)) != NULL;) {
        g_queue_push_tail(group, job);
    }
    for (Job *job; (job = g_queue_pop_head(group)) != NULL;) {
        job->failure = failure != NULL ? g_error_copy(failure) : NULL;
        g_async_queue_push(intake->finished, job);
    }
    eventfd_write(intake->done_fd, 1);
}

static void *work(void *data)
{
    Intake *intake = data;

    for (int64_t due_ns = 0; !intake->is_closing;) {
        g_autoptr(GError) failure = NULL;
        GQueue group = G_QUEUE_INIT;
        run_group(intake, next_job(intake, INT64_MAX), due_ns, &group, &failure);
        due_ns = clock_monotonic_ns() + COMMIT_INTERVAL_NS;
        finish_group(intake, &group, failure);
    }
    return NULL;
}

Intake *intake_open(const char *path, int done_fd, GError **error)
{
    Store *store = store_open(path, STORE_FLEET, error);

    if (store == NULL) {
        return NULL;
    }
    Intake *intake = g_new0(Intake, 1);
    intake->store = store;
    intake->waiting = g_async_queue_new_full(job_free);
    intake->finished = g_async_queue_new_full(job_free);
    intake->done_fd = done_fd;
    intake->quota = quota_new(JOBS_PER_PEER_MAX);
    intake->thread = g_thread_new("intake", work, intake);
    return intake;
}

void intake_close(Intake *intake)
{
    g_async_queue_push_front(intake->waiting, intake);
    g_thread_join(intake->thread);
    store_close(intake->store);
    quota_free(intake->quota);
    g_async_queue_unref(intake->finished);
    g_async_queue_unref(intake->waiting);
    g_free(intake);
}

static size_t job_bytes(const Job *job)
{
    return sizeof *job + g_bytes_get_size(job->request);
}

static bool has_room(const Intake *intake, const Job *job, GError **error)
{
    return intake->backlog_bytes + job_bytes(job) <= BACKLOG_BYTES_MAX ||
           fail(error, ERROR_FAILED, "its store is behind\nhint: see the aggregator's log");
}

// Takes over what the job points to.
static void submit(Intake *intake, Job fields)
{
    Job *job = g_memdup2(&fields, sizeof fields);

    if (!has_room(intake, job, &job->failure) ||
        !quota_take(intake->quota, &job->ticket, &job->failure)) {
        ticket_refuse(&job->ticket, job->failure);
        job_free(job);
        return;
    }
    if (intake->backlog_bytes == 0) {
        intake->progress_ns = clock_monotonic_ns();
    }
    intake->backlog_bytes += job_bytes(job);
    g_async_queue_push(intake->waiting, job);
}

// The frame waits, not the batch, which takes many times the memory.
void intake_add(Intake *intake, const Ticket *ticket, ProtobufCBinaryData frame)
{
    submit(intake, (Job){*ticket, g_bytes_new(frame.data, frame.len)});
}

void intake_retire(Intake *intake, const Ticket *ticket, const Pfleet__Retire *retire,
                   const char *allowed)
{
    submit(intake, (Job){*ticket, message_pack(&retire->base), text_split_list(allowed ?: "*")});
}

static void note_trouble(Intake *intake, const char *cause)
{
    if (intake->trouble_ns == 0) {
        log_line("leaving batches with the agents: %s", cause);
    }
    intake->trouble_ns = clock_monotonic_ns();
    intake->last_succeeded = false;
}

static void answer(Intake *intake, const Job *job)
{
    intake->last_succeeded = job->failure == NULL;
    if (job->failure != NULL) {
        note_trouble(intake, job->failure->message);
        ticket_refuse(&job->ticket, job->failure);
    } else if (job->retired != NULL) {
        ticket_retired(&job->ticket, job->retired);
    } else {
        ticket_ack(&job->ticket);
    }
}

void intake_deliver(Intake *intake)
{
    int64_t now_ns = clock_monotonic_ns();

    for (Job *job; (job = g_async_queue_try_pop(intake->finished)) != NULL; job_free(job)) {
        answer(intake, job);
        quota_release(intake->quota, &job->ticket);
        intake->backlog_bytes -= job_bytes(job);
        intake->progress_ns = now_ns;
    }
    if (intake->backlog_bytes > 0 && now_ns - intake->progress_ns > PATIENCE_NS) {
        note_trouble(intake, "the store is slow\nhint: check its disk");
    } else if (intake->trouble_ns != 0 && intake->last_succeeded &&
               now_ns - intake->trouble_ns > PATIENCE_NS) {
        log_line("storing batches again");
        intake->trouble_ns = 0;
    }
}
