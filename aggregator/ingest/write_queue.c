#include "aggregator/ingest/write_queue.h"

#include <sys/eventfd.h>
#include <xxhash.h>

#include "aggregator/ingest/backlog.h"
#include "aggregator/ingest/jit_names.h"
#include "aggregator/server/request_limit.h"
#include "base/clock.h"
#include "base/log.h"
#include "model/batch_check.h"

// The store has a problem when no write finishes for this long, and has recovered when none has
// failed for this long.
#define PROBLEM_DELAY_NS (5 * NS_PER_SECOND)

// An agent whose batch must wait tries again at least this often.
#define RETRY_INTERVAL_NS NS_PER_MINUTE

enum {
    REQUESTS_PER_PEER_MAX = 16
};

typedef struct {
    Write write;
    WriteQueue *queue;
    PendingRequest request;
    AdminRequest *admin; // NULL for a batch, which has the next two
    GBytes *frame;       // it stays compressed while it waits, which takes far less memory
    Grant *grant;
} QueuedWrite;

struct WriteQueue {
    WriterThread *writer;
    Access *access;
    GAsyncQueue *finished;
    int done_fd;

    // Only the writer's thread changes these.
    JitNames *jit_names;
    FairShare *fair_share;
    _Atomic int64_t held_back_until_ns; // monotonic

    // Only the listener's thread uses these. Times are monotonic.
    RequestLimit *request_limit;
    Backlog *backlog;
    int64_t progress_ns;
    int64_t problem_ns; // when a problem was last seen; 0 once the store has recovered
    char *problem;      // its latest cause; NULL once a batch has been stored since
};

static void queued_write_free(void *data)
{
    QueuedWrite *queued = data;

    g_clear_pointer(&queued->admin, admin_request_free);
    g_clear_pointer(&queued->grant, grant_free);
    g_bytes_unref(queued->frame);
    g_clear_error(&queued->write.failure);
    g_free(queued);
}

static bool add_within_share(const QueuedWrite *queued, Store *store, const Pfleet__Batch *batch,
                             const char *host, GError **error)
{
    BatchSender sender = {queued->write.sender.key, queued->grant->name, host,
                          .is_trusted = queued->grant->role == ROLE_OPERATOR};
    int64_t now_ns = fleet_clock_read(queued->request.clock).now_ns;
    bool is_added = fair_share_add(queued->queue->fair_share, store, sender, batch, now_ns, error);

    if (error_is(*error, ERROR_DENIED)) {
        queued->queue->held_back_until_ns = clock_monotonic_ns() + RETRY_INTERVAL_NS;
    }
    return is_added;
}

static bool write_batch(Write *write, Store *store, GError **error)
{
    const QueuedWrite *queued = (QueuedWrite *)write;
    WriteQueue *queue = queued->queue;
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Batch *batch =
        message_decompress(arena, &pfleet__batch__descriptor, g_bytes_get_data(queued->frame, NULL),
                           g_bytes_get_size(queued->frame), BATCH_SIZE_MAX, error);

    if (batch == NULL || !batch_check(batch, error)) {
        return false;
    }
    g_autofree char *host = batch_host_name(batch);

    if (!access_check_host(queue->access, queued->grant, host, error) ||
        !fleet_clock_admit_batch(queued->request.clock, batch, error)) {
        return false;
    }
    jit_names_limit(queue->jit_names, batch, arena);
    bool is_added = queue->fair_share != NULL ? add_within_share(queued, store, batch, host, error)
                                              : store_add(store, batch, error);
    fleet_clock_review_refusal(batch, *error);
    return is_added;
}

static bool write_admin(Write *write, Store *store, GError **error)
{
    return admin_request_run(((QueuedWrite *)write)->admin, store, error);
}

static void pass_to_listener(Write *write)
{
    WriteQueue *queue = ((QueuedWrite *)write)->queue;

    g_async_queue_push(queue->finished, write);
    eventfd_write(queue->done_fd, 1);
}

WriteQueue *write_queue_new(WriterThread *writer, Access *access, FairShare *fair_share,
                            int done_fd)
{
    WriteQueue *queue = g_new0(WriteQueue, 1);

    queue->writer = writer;
    queue->access = access;
    queue->finished = g_async_queue_new_full(queued_write_free);
    queue->done_fd = done_fd;
    queue->jit_names = jit_names_new();
    queue->fair_share = fair_share;
    queue->backlog = backlog_new();
    queue->request_limit = request_limit_new(REQUESTS_PER_PEER_MAX);
    return queue;
}

void write_queue_free(WriteQueue *queue)
{
    request_limit_free(queue->request_limit);
    backlog_free(queue->backlog);
    g_free(queue->problem);
    g_clear_pointer(&queue->fair_share, fair_share_close);
    jit_names_free(queue->jit_names);
    g_async_queue_unref(queue->finished);
    g_free(queue);
}

static size_t queued_bytes(const QueuedWrite *queued)
{
    return sizeof *queued + (queued->frame != NULL ? g_bytes_get_size(queued->frame) : 0);
}

// Takes over what `fields` points to. An AdminRequest is let in whatever the backlog, since it may
// be the deletion that lets the store go on.
static bool submit(WriteQueue *queue, QueuedWrite fields, GError **error)
{
    QueuedWrite *queued = g_memdup2(&fields, sizeof fields);
    const Peer *peer = &queued->request.peer;
    SenderId sender = {.key = XXH3_64bits(&peer->key, sizeof peer->key),
                       .connection = XXH3_64bits(peer, sizeof *peer)};
    bool is_batch = queued->admin == NULL;

    if ((is_batch && !backlog_check_room(queue->backlog, sender, queued_bytes(queued), error)) ||
        !request_limit_take(queue->request_limit, &queued->request, error)) {
        queued_write_free(queued);
        return false;
    }
    if (backlog_is_empty(queue->backlog)) {
        queue->progress_ns = clock_monotonic_ns();
    }
    backlog_change(queue->backlog, sender, (int64_t)queued_bytes(queued));
    queued->write.sender = sender;
    queued->write.is_urgent = request_limit_is_reached(queue->request_limit, &queued->request);
    (is_batch ? writer_submit : writer_submit_exclusive)(queue->writer, &queued->write);
    return true;
}

bool write_queue_add_batch(WriteQueue *queue, const PendingRequest *request, const Grant *grant,
                           ProtobufCBinaryData frame, GError **error)
{
    QueuedWrite queued = {
        .write = {.run = write_batch, .finish = pass_to_listener},
        .queue = queue,
        .request = *request,
        .frame = g_bytes_new(frame.data, frame.len),
        .grant = grant_copy(grant),
    };
    return submit(queue, queued, error);
}

bool write_queue_add_admin(WriteQueue *queue, const PendingRequest *request, AdminRequest *admin,
                           GError **error)
{
    QueuedWrite queued = {
        .write = {.run = write_admin, .finish = pass_to_listener},
        .queue = queue,
        .request = *request,
        .admin = admin,
    };
    return submit(queue, queued, error);
}

static void note_problem(WriteQueue *queue, const char *cause)
{
    if (queue->problem_ns == 0) {
        log_line("leaving batches with the agents: %s", cause);
    }
    queue->problem_ns = clock_monotonic_ns();
    g_free(queue->problem);
    queue->problem = g_strdup(cause);
}

// Whether a batch failed because of the store, and not for a fault of its own.
static bool has_store_failed(const QueuedWrite *queued)
{
    return queued->admin == NULL && error_is(queued->write.failure, ERROR_FAILED);
}

static void answer(WriteQueue *queue, const QueuedWrite *queued)
{
    const GError *failure = queued->write.failure;

    if (has_store_failed(queued)) {
        note_problem(queue, failure->message);
        pending_request_refuse(&queued->request, failure);
    } else if (failure != NULL) {
        pending_request_refuse_and_log(&queued->request, failure);
    } else if (queued->admin != NULL) {
        admin_request_log(queued->admin);
        pending_request_answer(&queued->request, admin_request_answer(queued->admin));
    } else {
        g_clear_pointer(&queue->problem, g_free);
        pending_request_ack(&queued->request);
    }
}

bool write_queue_deliver(WriteQueue *queue)
{
    int64_t now_ns = clock_monotonic_ns();
    bool could_store = true;

    for (QueuedWrite *queued; (queued = g_async_queue_try_pop(queue->finished)) != NULL;) {
        answer(queue, queued);
        could_store &= !has_store_failed(queued);
        request_limit_release(queue->request_limit, &queued->request);
        backlog_change(queue->backlog, queued->write.sender, -(int64_t)queued_bytes(queued));
        queue->progress_ns = now_ns;
        queued_write_free(queued);
    }
    if (!backlog_is_empty(queue->backlog) && now_ns - queue->progress_ns > PROBLEM_DELAY_NS) {
        note_problem(queue,
                     "the store is slow\nhint: check its disk, or its servers if it is ClickHouse");
    } else if (queue->problem_ns != 0 && queue->problem == NULL &&
               now_ns - queue->problem_ns > PROBLEM_DELAY_NS) {
        log_line("storing batches again");
        queue->problem_ns = 0;
    }
    return could_store;
}

const char *write_queue_problem(const WriteQueue *queue)
{
    if (queue->problem == NULL && clock_monotonic_ns() < queue->held_back_until_ns) {
        return "a host or a key adds data so fast that its batches must wait\n"
               "hint: the aggregator's log names it; if that much is right, raise --max-size";
    }
    return queue->problem;
}
