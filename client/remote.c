#include "client/remote.h"

#include "base/clock.h"
#include "base/error.h"
#include "client/exchange.h"
#include "model/capture_request.h"

// After this long without a lease, the agents have stopped collecting.
#define CAPTURE_TIMEOUT_NS (2 * CAPTURE_LEASE_NS)

// A query that fails only after this long was too heavy, and would be for another aggregator too.
#define HEAVY_QUERY_NS (45 * NS_PER_SECOND)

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

// Every page must come from the same aggregator, because another's reply may differ.
static bool fetch_pages(Remote *remote, RemoteCall call, const Pfleet__Query *query,
                        GByteArray *frame, GError **error)
{
    g_byte_array_set_size(frame, 0);
    call.request.request_id = ++remote->request_id;
    call.request.body_case = PFLEET__ENVELOPE__BODY_QUERY;
    call.request.query = (Pfleet__Query *)query;
    for (bool last = false; !last && frame->len <= REPLY_SIZE_MAX;) {
        g_autoptr(Arena) scratch = arena_new();
        const Pfleet__Envelope *response = remote_exchange(remote, &call, scratch, error);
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
                            int cancel_fd, Arena *arena, GError **error)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();
    RemoteCall call = {.request = PFLEET__ENVELOPE__INIT,
                       .expected = PFLEET__ENVELOPE__BODY_PAGE,
                       .percent = percent,
                       .cancel_fd = cancel_fd};
    int64_t heavy_ns = clock_monotonic_ns() + HEAVY_QUERY_NS;

    for (GError *failure = NULL; !fetch_pages(remote, call, query, frame, &failure);) {
        if (remote_call_is_cancelled(&call) || clock_monotonic_ns() > heavy_ns) {
            g_propagate_error(error, failure);
            return NULL;
        }
        if (!remote_fail_over(remote, g_steal_pointer(&failure), error)) {
            return NULL;
        }
    }
    failures_clear(&remote->failures);
    return message_decompress(arena, &pfleet__reply__descriptor, frame->data, frame->len,
                              REPLY_SIZE_MAX, error);
}

Pfleet__Envelope *remote_request(Remote *remote, const Pfleet__Envelope *request, Arena *arena,
                                 GError **error)
{
    static const Pfleet__Envelope__BodyCase answers[] = {
        [PFLEET__ENVELOPE__BODY_HELLO] = PFLEET__ENVELOPE__BODY_ACK,
        [PFLEET__ENVELOPE__BODY_RETIRE] = PFLEET__ENVELOPE__BODY_RETIRED,
        [PFLEET__ENVELOPE__BODY_DELETE] = PFLEET__ENVELOPE__BODY_DELETED,
        [PFLEET__ENVELOPE__BODY_ADD_SYMBOLS] = PFLEET__ENVELOPE__BODY_SYMBOLS_ADDED,
        [PFLEET__ENVELOPE__BODY_IMPORT_CHECK] = PFLEET__ENVELOPE__BODY_IMPORT_VERDICTS,
    };
    RemoteCall call = {
        .request = *request, .expected = answers[request->body_case], .cancel_fd = -1};

    call.request.request_id = ++remote->request_id;
    if (request->body_case == PFLEET__ENVELOPE__BODY_DELETE && request->delete_->confirmed) {
        return remote_exchange(remote, &call, arena, error);
    }
    GError *failure = NULL;
    Pfleet__Envelope *answer = NULL;
    while ((answer = remote_exchange(remote, &call, arena, &failure)) == NULL &&
           remote_fail_over(remote, g_steal_pointer(&failure), error)) {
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
    const Pfleet__Envelope *answer = remote_request(remote, request, arena, error);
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
    RemoteCall call = {.request = *message,
                       .expected = PFLEET__ENVELOPE__BODY_CAPTURE_PROGRESS,
                       .cancel_fd = -1,
                       .timeout_ns = CAPTURE_TIMEOUT_NS};

    call.request.request_id = ++remote->request_id;
    const Pfleet__Envelope *answer = remote_exchange(remote, &call, arena, error);
    return answer != NULL ? answer->capture_progress : NULL;
}
