// Sends batches to an aggregator, several at a time.
#include "client/exchange.h"

// The most that the protocol allows. Sent one at a time, each batch would wait for its own commit.
enum {
    UNANSWERED_MAX = 16
};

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

// After a refusal this waits for every response, because later batches may still be stored.
static bool await_acks(Remote *remote, unsigned unanswered_max, GError **error)
{
    unsigned refused = 0;

    while (remote->unanswered->len > (refused > 0 ? refused : unanswered_max)) {
        g_autoptr(Arena) arena = arena_new();
        GError **first = refused == 0 ? error : NULL;
        const Pfleet__Envelope *response =
            remote_await_response(remote, &(RemoteCall){.cancel_fd = -1}, arena, first);
        if (response == NULL) {
            return false;
        }
        if (response->body_case == PFLEET__ENVELOPE__BODY_ACK) {
            note_stored(remote, response->request_id);
        } else {
            remote_fail_response(remote, response, first);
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
        if (!remote_fail_over(remote, g_steal_pointer(&failure), error)) {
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
