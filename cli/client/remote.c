#include "cli/client/remote.h"

#include "base/clock.h"
#include "base/error.h"
#include "cli/terminal/interrupt.h"
#include "model/capture_request.h"
#include "transport/transport.h"

// A little past the aggregator's own deadline, so that its explanation arrives first.
#define ANSWER_TIMEOUT_NS (65 * NS_PER_SECOND)

// By then the agents have stopped.
#define CAPTURE_TIMEOUT_NS (2 * CAPTURE_LEASE_NS)

#define CANCEL_TIMEOUT_NS (500 * NS_PER_MS)

// While there is another to turn to, an aggregator that is silent on a query is asked for the time.
// That tells a slow query from an aggregator that hangs.
#define PING_AFTER_NS NS_PER_SECOND
#define PING_TIMEOUT_NS (3 * NS_PER_SECOND)
#define PING_ID UINT64_MAX

// A query that is refused only after this long was too heavy, and would be for the next as well.
#define HEAVY_QUERY_NS (45 * NS_PER_SECOND)

// The most that the protocol allows. One at a time, each batch would wait for a commit of its own.
enum {
    UNANSWERED_MAX = 16
};

struct Remote {
    KeyFile key;
    Link *link;
    Failures failures; // since the last answer
    uint64_t request_id;
    GArray *unanswered; // of SentBatch
    uint64_t batches_stored;
};

typedef struct {
    uint64_t request_id;
    GBytes *frame;
} SentBatch;

// A request, and what goes on while its answer is awaited.
typedef struct {
    Pfleet__Envelope request;
    Pfleet__Envelope__BodyCase expected;
    atomic_uint *percent;
    const InterruptHold *hold; // NULL if there is nothing to cancel
    int64_t timeout_ns;        // 0 for the usual one
} Call;

static void sent_batch_clear(void *batch)
{
    g_bytes_unref(((SentBatch *)batch)->frame);
}

Remote *remote_connect(const KeyFile *key, GError **error)
{
    g_autoptr(Remote) remote = g_new0(Remote, 1);

    remote->key = *key;
    remote->unanswered = g_array_new(false, false, sizeof(SentBatch));
    g_array_set_clear_func(remote->unanswered, sent_batch_clear);
    remote->link = link_open_any(key, HEAD_START_BRIEF_NS, &remote->failures, error);
    return remote->link != NULL ? g_steal_pointer(&remote) : NULL;
}

Remote *remote_open(const char *key_path, const char *servers, GError **error)
{
    KeyFile key;

    return key_file_read(key_path, servers, &key, error) ? remote_connect(&key, error) : NULL;
}

void remote_close(Remote *remote)
{
    g_clear_pointer(&remote->link, link_close);
    failures_clear(&remote->failures);
    g_array_unref(remote->unanswered);
    g_free(remote);
}

const char *remote_address(const Remote *remote)
{
    return link_address(remote->link);
}

const AddressList *remote_addresses(const Remote *remote)
{
    return &remote->key.servers;
}

// Takes the failure. Connects to another aggregator if that may help and there is one.
static bool fail_over(Remote *remote, GError *failure, GError **error)
{
    if (!error_is(failure, ERROR_FAILED)) {
        g_propagate_error(error, failure);
        return false;
    }
    failures_note(&remote->failures, link_index(remote->link), failure);
    Link *link = link_open_any(&remote->key, HEAD_START_BRIEF_NS, &remote->failures, error);
    if (link == NULL) {
        failures_clear(&remote->failures);
        return false;
    }
    link_close(remote->link);
    remote->link = link;
    return true;
}

// Waits for the ack, since what is still queued dies with the process.
static void cancel(Remote *remote, uint64_t query_id)
{
    g_autoptr(Arena) arena = arena_new();
    int64_t deadline_ns = clock_monotonic_ns() + CANCEL_TIMEOUT_NS;
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;
    Pfleet__Envelope *response = NULL;

    request.request_id = ++remote->request_id;
    request.body_case = PFLEET__ENVELOPE__BODY_CANCEL;
    request.cancel = query_id;
    bool is_sent = link_send(remote->link, &request, NULL);
    while (is_sent && clock_monotonic_ns() < deadline_ns &&
           link_receive(remote->link, -1, deadline_ns, arena, &response, NULL) &&
           response != NULL && response->request_id != request.request_id) {
    }
}

static bool may_ping(const Remote *remote, const Call *call)
{
    return (call->expected == PFLEET__ENVELOPE__BODY_PAGE ||
            call->request.body_case == PFLEET__ENVELOPE__BODY_HELLO) &&
           failures_count(&remote->failures) + 1 < remote->key.servers.count;
}

static bool ping(Remote *remote, GError **error)
{
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;

    request.request_id = PING_ID;
    request.body_case = PFLEET__ENVELOPE__BODY_HELLO;
    request.hello = &(Pfleet__Hello)PFLEET__HELLO__INIT;
    return link_send(remote->link, &request, error);
}

// As link_receive(), and fails if the aggregator hangs.
static bool receive(Remote *remote, const Call *call, int64_t deadline_ns, Arena *arena,
                    Pfleet__Envelope **response, GError **error)
{
    int wake_fd = call->hold != NULL ? call->hold->fd : -1;
    int64_t ping_ns = may_ping(remote, call) ? clock_monotonic_ns() + PING_AFTER_NS : INT64_MAX;

    if (!link_receive(remote->link, wake_fd, MIN(deadline_ns, ping_ns), arena, response, error)) {
        return false;
    }
    if (*response != NULL || clock_monotonic_ns() < ping_ns) {
        return true;
    }
    int64_t limit_ns = clock_monotonic_ns() + PING_TIMEOUT_NS;
    return ping(remote, error) &&
           link_receive(remote->link, wake_fd, limit_ns, arena, response, error) &&
           (*response != NULL || clock_monotonic_ns() < limit_ns ||
            fail(error, ERROR_FAILED, "the aggregator at %s stopped answering\nhint: see its log",
                 remote_address(remote)));
}

// The next envelope that is not a mere sign of life.
static Pfleet__Envelope *await_response(Remote *remote, const Call *call, Arena *arena,
                                        GError **error)
{
    int64_t timeout_ns = call->timeout_ns != 0 ? call->timeout_ns : ANSWER_TIMEOUT_NS;
    int64_t deadline_ns = clock_monotonic_ns() + timeout_ns;
    Pfleet__Envelope *response = NULL;

    while (receive(remote, call, deadline_ns, arena, &response, error)) {
        response = response != NULL && response->request_id != PING_ID ? response : NULL;
        if (call->hold != NULL && interrupt_is_waiting(call->hold)) {
            cancel(remote, call->request.request_id);
            error_set(error, ERROR_FAILED, "the query was interrupted");
            break;
        }
        if (response != NULL && response->body_case != PFLEET__ENVELOPE__BODY_PROGRESS) {
            return response;
        }
        if (clock_monotonic_ns() >= deadline_ns) {
            error_set(error, ERROR_FAILED,
                      "the aggregator at %s did not answer in %s\n"
                      "hint: %ssee its log",
                      remote_address(remote), duration_format(timeout_ns).text,
                      call->timeout_ns == 0 ? "ask for less with --since or --host, and " : "");
            break;
        }
        if (response != NULL && call->percent != NULL) {
            *call->percent = response->progress->percent;
        }
    }
    return NULL;
}

static bool is_answer_to(const Pfleet__Envelope *response, const Call *call)
{
    bool is_empty_page = response->body_case == PFLEET__ENVELOPE__BODY_PAGE &&
                         response->page->data.len == 0 && !response->page->last;

    return response->request_id == call->request.request_id &&
           response->body_case == call->expected && !is_empty_page;
}

static bool fail_response(const Remote *remote, const Pfleet__Envelope *response, GError **error)
{
    if (response->body_case == PFLEET__ENVELOPE__BODY_REFUSAL) {
        refusal_to_error(response->refusal, error);
        return false;
    }
    return fail(error, ERROR_INVALID,
                "the aggregator at %s sent something other than the answer\n"
                "hint: compare `pfleet --version` with the aggregator's",
                remote_address(remote));
}

static Pfleet__Envelope *exchange(Remote *remote, Call *call, Arena *arena, GError **error)
{
    Pfleet__Envelope *response = link_send(remote->link, &call->request, error)
                                     ? await_response(remote, call, arena, error)
                                     : NULL;

    return response == NULL || is_answer_to(response, call) ||
                   fail_response(remote, response, error)
               ? response
               : NULL;
}

// All from one aggregator: another's reply may differ.
static bool fetch_pages(Remote *remote, Call call, const Pfleet__Query *query, GByteArray *frame,
                        GError **error)
{
    g_byte_array_set_size(frame, 0);
    call.request.request_id = ++remote->request_id;
    call.request.body_case = PFLEET__ENVELOPE__BODY_QUERY;
    call.request.query = (Pfleet__Query *)query;
    for (bool last = false; !last && frame->len <= REPLY_SIZE_MAX;) {
        g_autoptr(Arena) scratch = arena_new();
        const Pfleet__Envelope *response = exchange(remote, &call, scratch, error);
        if (response == NULL) {
            return false;
        }
        const Pfleet__Page *page = response->page;
        g_byte_array_append(frame, page->data.data, (unsigned)page->data.len);
        last = page->last;
        call.request.body_case = PFLEET__ENVELOPE__BODY_PAGE_AT;
        call.request.page_at = frame->len;
    }
    return true;
}

Pfleet__Reply *remote_query(Remote *remote, const Pfleet__Query *query, atomic_uint *percent,
                            Arena *arena, GError **error)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();
    g_auto(InterruptHold) hold = interrupt_hold();
    Call call = {PFLEET__ENVELOPE__INIT, PFLEET__ENVELOPE__BODY_PAGE, percent, &hold};
    int64_t heavy_ns = clock_monotonic_ns() + HEAVY_QUERY_NS;

    for (GError *failure = NULL; !fetch_pages(remote, call, query, frame, &failure);) {
        if (interrupt_is_waiting(&hold) || clock_monotonic_ns() > heavy_ns) {
            g_propagate_error(error, failure);
            return NULL;
        }
        if (!fail_over(remote, g_steal_pointer(&failure), error)) {
            return NULL;
        }
    }
    failures_clear(&remote->failures);
    return message_decompress(arena, &pfleet__reply__descriptor, frame->data, frame->len,
                              REPLY_SIZE_MAX, error);
}

Pfleet__Envelope *remote_order(Remote *remote, const Pfleet__Envelope *order, Arena *arena,
                               GError **error)
{
    static const Pfleet__Envelope__BodyCase answers[] = {
        [PFLEET__ENVELOPE__BODY_HELLO] = PFLEET__ENVELOPE__BODY_ACK,
        [PFLEET__ENVELOPE__BODY_RETIRE] = PFLEET__ENVELOPE__BODY_RETIRED,
        [PFLEET__ENVELOPE__BODY_DELETE] = PFLEET__ENVELOPE__BODY_DELETED,
        [PFLEET__ENVELOPE__BODY_ADD_SYMBOLS] = PFLEET__ENVELOPE__BODY_SYMBOLS_ADDED,
        [PFLEET__ENVELOPE__BODY_IMPORT_CHECK] = PFLEET__ENVELOPE__BODY_IMPORT_VERDICTS,
    };
    Call call = {*order, answers[order->body_case]};

    call.request.request_id = ++remote->request_id;
    if (order->body_case == PFLEET__ENVELOPE__BODY_DELETE && order->delete_->confirmed) {
        return exchange(remote, &call, arena, error);
    }
    GError *failure = NULL;
    Pfleet__Envelope *answer = NULL;
    while ((answer = exchange(remote, &call, arena, &failure)) == NULL &&
           fail_over(remote, g_steal_pointer(&failure), error)) {
    }
    failures_clear(&remote->failures);
    return answer;
}

bool remote_clock_offset(Remote *remote, int64_t *offset_ns, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Envelope *request = MESSAGE_NEW(arena, envelope);

    request->body_case = PFLEET__ENVELOPE__BODY_HELLO;
    request->hello = MESSAGE_NEW(arena, hello);
    const Pfleet__Envelope *answer = remote_order(remote, request, arena, error);
    if (answer == NULL) {
        return false;
    }
    bool is_known = answer->ack->server_time_ns > 0 && !answer->ack->is_time_unconfirmed;
    int64_t difference_ns = is_known ? clock_wall_ns() - answer->ack->server_time_ns : 0;
    *offset_ns = ABS(difference_ns) >= NS_PER_MINUTE ? difference_ns : 0;
    return true;
}

Pfleet__CaptureProgress *remote_capture(Remote *remote, const Pfleet__Envelope *message,
                                        Arena *arena, GError **error)
{
    Call call = {*message, PFLEET__ENVELOPE__BODY_CAPTURE_PROGRESS,
                 .timeout_ns = CAPTURE_TIMEOUT_NS};

    call.request.request_id = ++remote->request_id;
    const Pfleet__Envelope *answer = exchange(remote, &call, arena, error);
    return answer != NULL ? answer->capture_progress : NULL;
}

static bool send_batches_from(Remote *remote, guint first, GError **error)
{
    for (guint i = first; i < remote->unanswered->len; i++) {
        const SentBatch *batch = &g_array_index(remote->unanswered, SentBatch, i);
        Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;
        request.request_id = batch->request_id;
        request.body_case = PFLEET__ENVELOPE__BODY_BATCH;
        request.batch.data = (uint8_t *)g_bytes_get_data(batch->frame, &request.batch.len);
        if (!link_send(remote->link, &request, error)) {
            return false;
        }
    }
    return true;
}

static void note_stored(Remote *remote, uint64_t request_id)
{
    for (guint i = 0; i < remote->unanswered->len; i++) {
        if (g_array_index(remote->unanswered, SentBatch, i).request_id == request_id) {
            g_array_remove_index(remote->unanswered, i);
            remote->batches_stored++;
            return;
        }
    }
}

// After a refusal it awaits all, since the batches behind that one may be stored.
static bool await_acks(Remote *remote, unsigned unanswered_max, GError **error)
{
    unsigned refused = 0;

    while (remote->unanswered->len > (refused > 0 ? refused : unanswered_max)) {
        g_autoptr(Arena) arena = arena_new();
        GError **first = refused == 0 ? error : NULL;
        const Pfleet__Envelope *response = await_response(remote, &(Call){0}, arena, first);
        if (response == NULL) {
            return false;
        }
        if (response->body_case == PFLEET__ENVELOPE__BODY_ACK) {
            note_stored(remote, response->request_id);
        } else {
            fail_response(remote, response, first);
            refused++;
        }
    }
    return refused == 0;
}

// Sends the batches from `first` on, and waits until few enough lack an answer.
static bool deliver(Remote *remote, guint first, unsigned unanswered_max, GError **error)
{
    GError *failure = NULL;

    while (!send_batches_from(remote, first, &failure) ||
           !await_acks(remote, unanswered_max, &failure)) {
        if (!fail_over(remote, g_steal_pointer(&failure), error)) {
            g_array_set_size(remote->unanswered, 0);
            return false;
        }
        first = 0;
    }
    failures_clear(&remote->failures);
    return true;
}

bool remote_send_batch(Remote *remote, const Pfleet__Batch *batch, GError **error)
{
    Pfleet__Batch import = *batch;

    import.is_import = true;
    SentBatch sent = {++remote->request_id, message_compress(&import.base)};

    g_array_append_val(remote->unanswered, sent);
    return deliver(remote, remote->unanswered->len - 1, UNANSWERED_MAX - 1, error);
}

bool remote_flush(Remote *remote, GError **error)
{
    return deliver(remote, remote->unanswered->len, 0, error);
}

uint64_t remote_batches_stored(const Remote *remote)
{
    return remote->batches_stored;
}
