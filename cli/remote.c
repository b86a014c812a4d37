#include "cli/remote.h"

#include "base/clock.h"
#include "base/error.h"
#include "cli/interrupt.h"
#include "proto/capture_request.h"
#include "proto/transport.h"

// A little past the aggregator's own deadline, so that its explanation arrives first.
#define ANSWER_TIMEOUT_NS (65 * NS_PER_SECOND)

// By then the agents have stopped.
#define CAPTURE_TIMEOUT_NS (2 * CAPTURE_LEASE_NS)

#define CANCEL_TIMEOUT_NS (500 * NS_PER_MS)

// The most that the protocol allows. One at a time, each batch would wait for a commit of its own.
enum {
    UNANSWERED_MAX = 16
};

struct Remote {
    char *address;
    Link *link;
    uint64_t request_id;
    unsigned batches_unanswered;
    uint64_t batches_stored;
};

// A request, and what goes on while its answer is awaited.
typedef struct {
    Pfleet__Envelope request;
    Pfleet__Envelope__BodyCase expected;
    atomic_uint *percent;
    const InterruptHold *hold; // NULL if there is nothing to cancel
    int64_t timeout_ns;        // 0 for the usual one
} Call;

Remote *remote_open(const char *key_path, const char *server, GError **error)
{
    KeyFile key;
    Link *link = key_file_read(key_path, server, &key, error) ? link_open(&key, error) : NULL;

    return link != NULL ? g_memdup2(&(Remote){address_format(&key.server), link}, sizeof(Remote))
                        : NULL;
}

void remote_close(Remote *remote)
{
    link_close(remote->link);
    g_free(remote->address);
    g_free(remote);
}

const char *remote_address(const Remote *remote)
{
    return remote->address;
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

// The next envelope that is not mere progress.
static Pfleet__Envelope *await_response(Remote *remote, const Call *call, Arena *arena,
                                        GError **error)
{
    int64_t timeout_ns = call->timeout_ns != 0 ? call->timeout_ns : ANSWER_TIMEOUT_NS;
    int64_t deadline_ns = clock_monotonic_ns() + timeout_ns;
    int wake_fd = call->hold != NULL ? call->hold->fd : -1;
    Pfleet__Envelope *response = NULL;

    while (link_receive(remote->link, wake_fd, deadline_ns, arena, &response, error)) {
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
                      remote->address, duration_format(timeout_ns).text,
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
                remote->address);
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

static bool fetch_pages(Remote *remote, const Pfleet__Query *query, atomic_uint *percent,
                        GByteArray *frame, GError **error)
{
    g_auto(InterruptHold) hold = interrupt_hold();
    Call call = {PFLEET__ENVELOPE__INIT, PFLEET__ENVELOPE__BODY_PAGE, percent, &hold};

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

    return fetch_pages(remote, query, percent, frame, error)
               ? message_decompress(arena, &pfleet__reply__descriptor, frame->data, frame->len,
                                    REPLY_SIZE_MAX, error)
               : NULL;
}

Pfleet__Envelope *remote_order(Remote *remote, const Pfleet__Envelope *order, Arena *arena,
                               GError **error)
{
    static const Pfleet__Envelope__BodyCase answers[] = {
        [PFLEET__ENVELOPE__BODY_RETIRE] = PFLEET__ENVELOPE__BODY_RETIRED,
        [PFLEET__ENVELOPE__BODY_DELETE] = PFLEET__ENVELOPE__BODY_DELETED,
        [PFLEET__ENVELOPE__BODY_ADD_SYMBOLS] = PFLEET__ENVELOPE__BODY_SYMBOLS_ADDED,
    };
    Call call = {*order, answers[order->body_case]};

    call.request.request_id = ++remote->request_id;
    return exchange(remote, &call, arena, error);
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

static bool take_ack(Remote *remote, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Pfleet__Envelope *response = await_response(remote, &(Call){0}, arena, error);

    if (response == NULL) {
        remote->batches_unanswered = 0;
        return false;
    }
    remote->batches_unanswered--;
    if (response->body_case != PFLEET__ENVELOPE__BODY_ACK) {
        return fail_response(remote, response, error);
    }
    remote->batches_stored++;
    return true;
}

// After a refusal it awaits all, since the batches behind that one may be stored.
static bool await_acks(Remote *remote, unsigned unanswered_max, GError **error)
{
    bool succeeded = true;

    while (remote->batches_unanswered > (succeeded ? unanswered_max : 0)) {
        succeeded &= take_ack(remote, succeeded ? error : NULL);
    }
    return succeeded;
}

bool remote_send_batch(Remote *remote, const Pfleet__Batch *batch, GError **error)
{
    g_autoptr(GBytes) frame = message_compress(&batch->base);
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;

    request.request_id = ++remote->request_id;
    request.body_case = PFLEET__ENVELOPE__BODY_BATCH;
    request.batch.data = (uint8_t *)g_bytes_get_data(frame, &request.batch.len);
    if (!link_send(remote->link, &request, error)) {
        return false;
    }
    remote->batches_unanswered++;
    return await_acks(remote, UNANSWERED_MAX - 1, error);
}

bool remote_flush(Remote *remote, GError **error)
{
    return await_acks(remote, 0, error);
}

uint64_t remote_batches_stored(const Remote *remote)
{
    return remote->batches_stored;
}
