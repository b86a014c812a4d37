#include "aggregator/server/pending_request.h"

#include <string.h>

bool pending_request_equal(const PendingRequest *pending, const PendingRequest *other)
{
    return pending->request_id == other->request_id &&
           memcmp(&pending->peer, &other->peer, sizeof(Peer)) == 0;
}

static bool send_to_peer(const PendingRequest *pending, Pfleet__Envelope *envelope)
{
    envelope->request_id = pending->request_id;
    return listener_send(pending->listener, &pending->peer, envelope);
}

void pending_request_answer(const PendingRequest *pending, Pfleet__Envelope *answer)
{
    send_to_peer(pending, answer);
}

void pending_request_ack_with(const PendingRequest *pending, Pfleet__Ack *ack)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    envelope.body_case = PFLEET__ENVELOPE__BODY_ACK;
    envelope.ack = ack;
    send_to_peer(pending, &envelope);
}

// An agent moves its batches to the time in an ack, so a doubtful one is left out.
void pending_request_ack(const PendingRequest *pending)
{
    TrustedTime time = timekeeper_read(pending->clock);
    Pfleet__Ack ack = PFLEET__ACK__INIT;

    ack.server_time_ns = time.is_doubtful ? 0 : time.now_ns;
    pending_request_ack_with(pending, &ack);
}

void pending_request_page(const PendingRequest *pending, Pfleet__Page *page)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    envelope.body_case = PFLEET__ENVELOPE__BODY_PAGE;
    envelope.page = page;
    send_to_peer(pending, &envelope);
}

void pending_request_refuse(const PendingRequest *pending, const GError *error)
{
    listener_refuse(pending->listener, &pending->peer, pending->request_id, error);
}

bool pending_request_progress(const PendingRequest *pending, unsigned percent)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;
    Pfleet__Progress progress = PFLEET__PROGRESS__INIT;

    progress.percent = percent;
    envelope.body_case = PFLEET__ENVELOPE__BODY_PROGRESS;
    envelope.progress = &progress;
    return send_to_peer(pending, &envelope);
}
