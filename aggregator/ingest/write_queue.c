#include "aggregator/ingest/write_queue.h"

#include <sys/eventfd.h>
#include <xxhash.h>

#include "aggregator/ingest/jit_names.h"
#include "aggregator/server/quota.h"
#include "aggregator/server/rate_limited_log.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "model/batch_check.h"

// Trouble begins when nothing is finished for so long, and is over when nothing fails for so long.
#define PATIENCE_NS (5 * NS_PER_SECOND)

// A sender that is held back tries again at least this often.
#define HELD_BACK_NS NS_PER_MINUTE

// Each leaves room for others.
#define CONNECTION_BACKLOG_MAX (64 * MIB)
#define KEY_BACKLOG_MAX (128 * MIB)
#define BACKLOG_MAX (192 * MIB)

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

    // The writer's own.
    JitNames *jit_names;
    GrowthLimit *growth;
    _Atomic int64_t held_back_until_ns; // monotonic; the listener reads it

    // The listener's own. Times are monotonic.
    Quota *quota;
    size_t backlog_bytes;
    GHashTable *backlogs; // bytes, by either number of a SenderId
    int64_t progress_ns;
    int64_t trouble_ns; // when it was last seen; 0 if there is none
    char *trouble;      // its latest cause; NULL once a batch has been stored since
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

static bool add_within_limit(Intake *intake, Sender sender, Store *store,
                             const Pfleet__Batch *batch, GError **error)
{
    StoreSpace before = store_space(store);
    int64_t bytes = (int64_t)protobuf_c_message_get_packed_size(&batch->base);

    if (!growth_limit_check(intake->growth, sender, bytes, before, clock_monotonic_ns(), error)) {
        intake->held_back_until_ns = clock_monotonic_ns() + HELD_BACK_NS;
        return false;
    }
    if (!store_add(store, batch, error)) {
        return false;
    }
    int64_t added = store_space(store).used - before.used;
    growth_limit_charge(intake->growth, sender, MAX(added, 0));
    return true;
}

static bool write_batch(Write *write, Store *store, GError **error)
{
    const Job *job = (Job *)write;
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Batch *batch =
        message_decompress(arena, &pfleet__batch__descriptor, g_bytes_get_data(job->frame, NULL),
                           g_bytes_get_size(job->frame), BATCH_SIZE_MAX, error);

    if (batch == NULL || !batch_check(batch, error)) {
        return false;
    }
    g_autofree char *host = batch_host_name(batch);
    Intake *intake = job->intake;
    Sender sender = {job->grant->name, host, .is_trusted = job->grant->role == ROLE_OPERATOR};

    if (!access_check_host(intake->access, job->grant, host, error) ||
        !timekeeper_admit_batch(job->ticket.clock, batch, error)) {
        return false;
    }
    jit_names_limit(intake->jit_names, batch, arena);
    bool is_added = intake->growth != NULL ? add_within_limit(intake, sender, store, batch, error)
                                           : store_add(store, batch, error);
    timekeeper_review_refusal(batch, *error);
    return is_added;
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

Intake *intake_new(Writer *writer, Access *access, GrowthLimit *growth, int done_fd)
{
    Intake *intake = g_new0(Intake, 1);

    intake->writer = writer;
    intake->access = access;
    intake->finished = g_async_queue_new_full(job_free);
    intake->done_fd = done_fd;
    intake->jit_names = jit_names_new();
    intake->growth = growth;
    intake->backlogs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    intake->quota = quota_new(JOBS_PER_PEER_MAX);
    return intake;
}

void intake_free(Intake *intake)
{
    quota_free(intake->quota);
    g_hash_table_unref(intake->backlogs);
    g_free(intake->trouble);
    g_clear_pointer(&intake->growth, growth_limit_free);
    jit_names_free(intake->jit_names);
    g_async_queue_unref(intake->finished);
    g_free(intake);
}

static size_t job_bytes(const Job *job)
{
    return sizeof *job + (job->frame != NULL ? g_bytes_get_size(job->frame) : 0);
}

static size_t backlog_of(const Intake *intake, uint64_t id)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(intake->backlogs, &id));
}

static void change_backlog(Intake *intake, SenderId sender, ssize_t change)
{
    const uint64_t ids[] = {sender.key, sender.connection};

    intake->backlog_bytes += (size_t)change;
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
        size_t bytes = backlog_of(intake, ids[i]) + (size_t)change;
        if (bytes == 0) {
            g_hash_table_remove(intake->backlogs, &ids[i]);
        } else {
            g_hash_table_insert(intake->backlogs, g_memdup2(&ids[i], sizeof ids[i]),
                                GSIZE_TO_POINTER(bytes));
        }
    }
}

// An order is let in whatever the backlog, since it may be what clears it.
static bool has_room(const Intake *intake, const Job *job, GError **error)
{
    SenderId sender = job->write.sender;
    size_t bytes = job_bytes(job);
    bool fits = backlog_of(intake, sender.connection) + bytes <= CONNECTION_BACKLOG_MAX &&
                backlog_of(intake, sender.key) + bytes <= KEY_BACKLOG_MAX &&
                intake->backlog_bytes + bytes <= BACKLOG_MAX;

    return job->order != NULL || fits ||
           fail(error, ERROR_FAILED, "its store is behind\nhint: see the aggregator's log");
}

// Takes over what the job points to.
static void submit(Intake *intake, Job fields)
{
    g_autoptr(GError) error = NULL;
    Job *job = g_memdup2(&fields, sizeof fields);
    const Peer *peer = &job->ticket.peer;

    job->write.sender = (SenderId){.key = XXH3_64bits(&peer->key, sizeof peer->key),
                                   .connection = XXH3_64bits(peer, sizeof *peer)};
    if (!has_room(intake, job, &error) || !quota_take(intake->quota, &job->ticket, &error)) {
        ticket_refuse(&job->ticket, error);
        job_free(job);
        return;
    }
    if (intake->backlog_bytes == 0) {
        intake->progress_ns = clock_monotonic_ns();
    }
    change_backlog(intake, job->write.sender, (ssize_t)job_bytes(job));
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
    g_free(intake->trouble);
    intake->trouble = g_strdup(cause);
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
        g_clear_pointer(&intake->trouble, g_free);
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
        change_backlog(intake, job->write.sender, -(ssize_t)job_bytes(job));
        intake->progress_ns = now_ns;
    }
    if (intake->backlog_bytes > 0 && now_ns - intake->progress_ns > PATIENCE_NS) {
        note_trouble(intake,
                     "the store is slow\nhint: check its disk, or its servers if it is ClickHouse");
    } else if (intake->trouble_ns != 0 && intake->trouble == NULL &&
               now_ns - intake->trouble_ns > PATIENCE_NS) {
        log_line("storing batches again");
        intake->trouble_ns = 0;
    }
    return could_store;
}

const char *intake_trouble(const Intake *intake)
{
    if (intake->trouble == NULL && clock_monotonic_ns() < intake->held_back_until_ns) {
        return "a host or a key adds data so fast that its batches must wait\n"
               "hint: the aggregator's log names it; if that much is right, raise --max-size";
    }
    return intake->trouble;
}
