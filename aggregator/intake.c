#include "aggregator/intake.h"

#include <sys/eventfd.h>

#include "aggregator/complaint.h"
#include "aggregator/quota.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "proto/batch_check.h"

// Trouble begins when nothing is finished for so long, and is over when nothing fails for so long.
#define PATIENCE_NS (5 * NS_PER_SECOND)

#define BACKLOG_BYTES_MAX (128 * MIB)

// A batch from further in the future would outstay every limit of age.
#define LEAD_MAX_NS NS_PER_DAY

enum {
    JOBS_PER_PEER_MAX = 16
};

typedef struct {
    Write write;
    Intake *intake;
    Ticket ticket;
    Order *order;  // either this, or the next two
    GBytes *frame; // it waits, not its batch, which takes many times the memory
    Grant *grant;
} Job;

struct Intake {
    Writer *writer;
    Access *access;
    GAsyncQueue *finished;
    int done_fd;

    // The listener's own. Times are monotonic.
    Quota *quota;
    size_t backlog_bytes;
    int64_t progress_ns;
    int64_t trouble_ns; // when it was last seen; 0 if there is none
    bool last_succeeded;
};

static void job_free(void *data)
{
    Job *job = data;

    g_clear_pointer(&job->order, order_free);
    g_clear_pointer(&job->grant, grant_free);
    g_bytes_unref(job->frame);
    g_clear_error(&job->write.failure);
    g_free(job);
}

static bool check_start(const Pfleet__Batch *batch, GError **error)
{
    int64_t lead_ns = batch->start_ns - clock_wall_ns();

    return lead_ns <= LEAD_MAX_NS ||
           fail(error, ERROR_INVALID,
                "the batch starts %s after the aggregator's time\nhint: check both hosts' clocks",
                duration_format(lead_ns).text);
}

static bool write_batch(Write *write, Store *store, GError **error)
{
    const Job *job = (Job *)write;
    g_autoptr(Arena) arena = arena_new();
    const Pfleet__Batch *batch =
        message_decompress(arena, &pfleet__batch__descriptor, g_bytes_get_data(job->frame, NULL),
                           g_bytes_get_size(job->frame), BATCH_SIZE_MAX, error);

    if (batch == NULL || !batch_check(batch, error) || !check_start(batch, error)) {
        return false;
    }
    g_autofree char *host = batch_host_name(batch);
    return access_check_host(job->intake->access, job->grant, host, error) &&
           store_add(store, batch, error);
}

static bool write_order(Write *write, Store *store, GError **error)
{
    return order_run(((Job *)write)->order, store, error);
}

static void hand_back(Write *write)
{
    Intake *intake = ((Job *)write)->intake;

    g_async_queue_push(intake->finished, write);
    eventfd_write(intake->done_fd, 1);
}

Intake *intake_new(Writer *writer, Access *access, int done_fd)
{
    Intake *intake = g_new0(Intake, 1);

    intake->writer = writer;
    intake->access = access;
    intake->finished = g_async_queue_new_full(job_free);
    intake->done_fd = done_fd;
    intake->quota = quota_new(JOBS_PER_PEER_MAX);
    return intake;
}

void intake_free(Intake *intake)
{
    quota_free(intake->quota);
    g_async_queue_unref(intake->finished);
    g_free(intake);
}

static size_t job_bytes(const Job *job)
{
    return sizeof *job + (job->frame != NULL ? g_bytes_get_size(job->frame) : 0);
}

// An order is let in whatever the backlog, since it may be what clears it.
static bool has_room(const Intake *intake, const Job *job, GError **error)
{
    return job->order != NULL || intake->backlog_bytes + job_bytes(job) <= BACKLOG_BYTES_MAX ||
           fail(error, ERROR_FAILED, "its store is behind\nhint: see the aggregator's log");
}

// Takes over what the job points to.
static void submit(Intake *intake, Job fields)
{
    g_autoptr(GError) error = NULL;
    Job *job = g_memdup2(&fields, sizeof fields);

    if (!has_room(intake, job, &error) || !quota_take(intake->quota, &job->ticket, &error)) {
        ticket_refuse(&job->ticket, error);
        job_free(job);
        return;
    }
    if (intake->backlog_bytes == 0) {
        intake->progress_ns = clock_monotonic_ns();
    }
    intake->backlog_bytes += job_bytes(job);
    job->write.is_pressing = quota_is_spent(intake->quota, &job->ticket);
    (job->order != NULL ? writer_submit_alone : writer_submit)(intake->writer, &job->write);
}

void intake_add(Intake *intake, const Ticket *ticket, const Grant *grant, ProtobufCBinaryData frame)
{
    submit(intake, (Job){{write_batch, hand_back},
                         intake,
                         *ticket,
                         .frame = g_bytes_new(frame.data, frame.len),
                         .grant = grant_copy(grant)});
}

void intake_order(Intake *intake, const Ticket *ticket, Order *order)
{
    submit(intake, (Job){{write_order, hand_back}, intake, *ticket, order});
}

static void note_trouble(Intake *intake, const char *cause)
{
    if (intake->trouble_ns == 0) {
        log_line("leaving batches with the agents: %s", cause);
    }
    intake->trouble_ns = clock_monotonic_ns();
    intake->last_succeeded = false;
}

static bool met_trouble(const Job *job)
{
    return job->order == NULL && error_is(job->write.failure, ERROR_FAILED);
}

static void answer(Intake *intake, const Job *job)
{
    const GError *failure = job->write.failure;

    if (met_trouble(job)) {
        note_trouble(intake, failure->message);
        ticket_refuse(&job->ticket, failure);
    } else if (failure != NULL) {
        complain_of_request(&job->ticket, failure);
    } else if (job->order != NULL) {
        order_log(job->order);
        ticket_answer(&job->ticket, order_answer(job->order));
    } else {
        intake->last_succeeded = true;
        ticket_ack(&job->ticket);
    }
}

bool intake_deliver(Intake *intake)
{
    int64_t now_ns = clock_monotonic_ns();
    bool could_store = true;

    for (Job *job; (job = g_async_queue_try_pop(intake->finished)) != NULL; job_free(job)) {
        answer(intake, job);
        could_store &= !met_trouble(job);
        quota_release(intake->quota, &job->ticket);
        intake->backlog_bytes -= job_bytes(job);
        intake->progress_ns = now_ns;
    }
    if (intake->backlog_bytes > 0 && now_ns - intake->progress_ns > PATIENCE_NS) {
        note_trouble(intake,
                     "the store is slow\nhint: check its disk, or its servers if it is ClickHouse");
    } else if (intake->trouble_ns != 0 && intake->last_succeeded &&
               now_ns - intake->trouble_ns > PATIENCE_NS) {
        log_line("storing batches again");
        intake->trouble_ns = 0;
    }
    return could_store;
}
