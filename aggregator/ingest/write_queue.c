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
    WriteQueue *write_queue;
    PendingRequest pending;
    AdminRequest *order; // either this, or the next two
    GBytes *frame;       // it waits, not its batch, which takes many times the memory
    Grant *grant;
} Job;

struct WriteQueue {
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

    g_clear_pointer(&job->order, admin_request_free);
    g_clear_pointer(&job->grant, grant_free);
    g_bytes_unref(job->frame);
    g_clear_error(&job->write.failure);
    g_free(job);
}

static bool add_within_limit(WriteQueue *write_queue, Sender sender, Store *store,
                             const Pfleet__Batch *batch, GError **error)
{
    StoreSpace before = store_space(store);
    int64_t bytes = (int64_t)protobuf_c_message_get_packed_size(&batch->base);

    if (!growth_limit_check(write_queue->growth, sender, bytes, before, clock_monotonic_ns(),
                            error)) {
        write_queue->held_back_until_ns = clock_monotonic_ns() + HELD_BACK_NS;
        return false;
    }
    if (!store_add(store, batch, error)) {
        return false;
    }
    int64_t added = store_space(store).used - before.used;
    growth_limit_charge(write_queue->growth, sender, MAX(added, 0));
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
    WriteQueue *write_queue = job->write_queue;
    Sender sender = {job->grant->name, host, .is_trusted = job->grant->role == ROLE_OPERATOR};

    if (!access_check_host(write_queue->access, job->grant, host, error) ||
        !timekeeper_admit_batch(job->pending.clock, batch, error)) {
        return false;
    }
    jit_names_limit(write_queue->jit_names, batch, arena);
    bool is_added = write_queue->growth != NULL
                        ? add_within_limit(write_queue, sender, store, batch, error)
                        : store_add(store, batch, error);
    timekeeper_review_refusal(batch, *error);
    return is_added;
}

static bool write_order(Write *write, Store *store, GError **error)
{
    return admin_request_run(((Job *)write)->order, store, error);
}

static void hand_back(Write *write)
{
    WriteQueue *write_queue = ((Job *)write)->write_queue;

    g_async_queue_push(write_queue->finished, write);
    eventfd_write(write_queue->done_fd, 1);
}

WriteQueue *write_queue_new(Writer *writer, Access *access, GrowthLimit *growth, int done_fd)
{
    WriteQueue *write_queue = g_new0(WriteQueue, 1);

    write_queue->writer = writer;
    write_queue->access = access;
    write_queue->finished = g_async_queue_new_full(job_free);
    write_queue->done_fd = done_fd;
    write_queue->jit_names = jit_names_new();
    write_queue->growth = growth;
    write_queue->backlogs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    write_queue->quota = quota_new(JOBS_PER_PEER_MAX);
    return write_queue;
}

void write_queue_free(WriteQueue *write_queue)
{
    quota_free(write_queue->quota);
    g_hash_table_unref(write_queue->backlogs);
    g_free(write_queue->trouble);
    g_clear_pointer(&write_queue->growth, growth_limit_free);
    jit_names_free(write_queue->jit_names);
    g_async_queue_unref(write_queue->finished);
    g_free(write_queue);
}

static size_t job_bytes(const Job *job)
{
    return sizeof *job + (job->frame != NULL ? g_bytes_get_size(job->frame) : 0);
}

static size_t backlog_of(const WriteQueue *write_queue, uint64_t id)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(write_queue->backlogs, &id));
}

static void change_backlog(WriteQueue *write_queue, SenderId sender, ssize_t change)
{
    const uint64_t ids[] = {sender.key, sender.connection};

    write_queue->backlog_bytes += (size_t)change;
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
        size_t bytes = backlog_of(write_queue, ids[i]) + (size_t)change;
        if (bytes == 0) {
            g_hash_table_remove(write_queue->backlogs, &ids[i]);
        } else {
            g_hash_table_insert(write_queue->backlogs, g_memdup2(&ids[i], sizeof ids[i]),
                                GSIZE_TO_POINTER(bytes));
        }
    }
}

// An order is let in whatever the backlog, since it may be what clears it.
static bool has_room(const WriteQueue *write_queue, const Job *job, GError **error)
{
    SenderId sender = job->write.sender;
    size_t bytes = job_bytes(job);
    bool fits = backlog_of(write_queue, sender.connection) + bytes <= CONNECTION_BACKLOG_MAX &&
                backlog_of(write_queue, sender.key) + bytes <= KEY_BACKLOG_MAX &&
                write_queue->backlog_bytes + bytes <= BACKLOG_MAX;

    return job->order != NULL || fits ||
           fail(error, ERROR_FAILED, "its store is behind\nhint: see the aggregator's log");
}

// Takes over what the job points to.
static void submit(WriteQueue *write_queue, Job fields)
{
    g_autoptr(GError) error = NULL;
    Job *job = g_memdup2(&fields, sizeof fields);
    const Peer *peer = &job->pending.peer;

    job->write.sender = (SenderId){.key = XXH3_64bits(&peer->key, sizeof peer->key),
                                   .connection = XXH3_64bits(peer, sizeof *peer)};
    if (!has_room(write_queue, job, &error) ||
        !quota_take(write_queue->quota, &job->pending, &error)) {
        pending_request_refuse(&job->pending, error);
        job_free(job);
        return;
    }
    if (write_queue->backlog_bytes == 0) {
        write_queue->progress_ns = clock_monotonic_ns();
    }
    change_backlog(write_queue, job->write.sender, (ssize_t)job_bytes(job));
    job->write.is_pressing = quota_is_spent(write_queue->quota, &job->pending);
    (job->order != NULL ? writer_submit_alone : writer_submit)(write_queue->writer, &job->write);
}

void write_queue_add(WriteQueue *write_queue, const PendingRequest *pending, const Grant *grant,
                     ProtobufCBinaryData frame)
{
    submit(write_queue, (Job){{write_batch, hand_back},
                              write_queue,
                              *pending,
                              .frame = g_bytes_new(frame.data, frame.len),
                              .grant = grant_copy(grant)});
}

void write_queue_order(WriteQueue *write_queue, const PendingRequest *pending, AdminRequest *order)
{
    submit(write_queue, (Job){{write_order, hand_back}, write_queue, *pending, order});
}

static void note_trouble(WriteQueue *write_queue, const char *cause)
{
    if (write_queue->trouble_ns == 0) {
        log_line("leaving batches with the agents: %s", cause);
    }
    write_queue->trouble_ns = clock_monotonic_ns();
    g_free(write_queue->trouble);
    write_queue->trouble = g_strdup(cause);
}

static bool met_trouble(const Job *job)
{
    return job->order == NULL && error_is(job->write.failure, ERROR_FAILED);
}

static void answer(WriteQueue *write_queue, const Job *job)
{
    const GError *failure = job->write.failure;

    if (met_trouble(job)) {
        note_trouble(write_queue, failure->message);
        pending_request_refuse(&job->pending, failure);
    } else if (failure != NULL) {
        complain_of_request(&job->pending, failure);
    } else if (job->order != NULL) {
        admin_request_log(job->order);
        pending_request_answer(&job->pending, admin_request_answer(job->order));
    } else {
        g_clear_pointer(&write_queue->trouble, g_free);
        pending_request_ack(&job->pending);
    }
}

bool write_queue_deliver(WriteQueue *write_queue)
{
    int64_t now_ns = clock_monotonic_ns();
    bool could_store = true;

    for (Job *job; (job = g_async_queue_try_pop(write_queue->finished)) != NULL; job_free(job)) {
        answer(write_queue, job);
        could_store &= !met_trouble(job);
        quota_release(write_queue->quota, &job->pending);
        change_backlog(write_queue, job->write.sender, -(ssize_t)job_bytes(job));
        write_queue->progress_ns = now_ns;
    }
    if (write_queue->backlog_bytes > 0 && now_ns - write_queue->progress_ns > PATIENCE_NS) {
        note_trouble(write_queue,
                     "the store is slow\nhint: check its disk, or its servers if it is ClickHouse");
    } else if (write_queue->trouble_ns != 0 && write_queue->trouble == NULL &&
               now_ns - write_queue->trouble_ns > PATIENCE_NS) {
        log_line("storing batches again");
        write_queue->trouble_ns = 0;
    }
    return could_store;
}

const char *write_queue_trouble(const WriteQueue *write_queue)
{
    if (write_queue->trouble == NULL && clock_monotonic_ns() < write_queue->held_back_until_ns) {
        return "a host or a key adds data so fast that its batches must wait\n"
               "hint: the aggregator's log names it; if that much is right, raise --max-size";
    }
    return write_queue->trouble;
}
