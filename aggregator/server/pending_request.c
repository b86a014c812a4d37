#include "aggregator/server/pending_request.h"

#include <string.h>

#include "aggregator/server/rate_limited_log.h"

bool pending_request_equal(const PendingRequest *request, const PendingRequest *other)
{
    return request->request_id == other->request_id &&
           memcmp(&request->peer, &other->peer, sizeof(Peer)) == 0;
}

static bool send_to_peer(const PendingRequest *request, Pfleet__Envelope *envelope)
{
    envelope->request_id = request->request_id;
    return listener_send(request->listener, &request->peer, envelope);
}

void pending_request_answer(const PendingRequest *request, Pfleet__Envelope *answer)
{
    send_to_peer(request, answer);
}

void pending_request_ack_with(const PendingRequest *request, Pfleet__Ack *ack)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    envelope.body_case = PFLEET__ENVELOPE__BODY_ACK;
    envelope.ack = ack;
    send_to_peer(request, &envelope);
}

// An agent corrects its batches' times by the time in an ack, so a doubtful time is left out.
void pending_request_ack(const PendingRequest *request)
{
    TrustedTime time = fleet_clock_read(request->clock);
    Pfleet__Ack ack = PFLEET__ACK__INIT;

    ack.server_time_ns = time.is_doubtful ? 0 : time.now_ns;
    pending_request_ack_with(request, &ack);
}

void pending_request_page(const PendingRequest *request, Pfleet__Page *page)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    envelope.body_case = PFLEET__ENVELOPE__BODY_PAGE;
    envelope.page = page;
    send_to_peer(request, &envelope);
}

void pending_request_refuse(const PendingRequest *request, const GError *error)
{
    listener_refuse(request->listener, &request->peer, request->request_id, error);
}

void pending_request_refuse_and_log(const PendingRequest *request, const GError *error)
{
    pending_request_refuse(request, error);
    rate_limited_log("refused a request: %s", error->message);
}

bool pending_request_progress(const PendingRequest *request, unsigned percent)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;
    Pfleet__Progress progress = PFLEET__PROGRESS__INIT;

    progress.percent = percent;
    envelope.body_case = PFLEET__ENVELOPE__BODY_PROGRESS;
    envelope.progress = &progress;
    return send_to_peer(request, &envelope);
}
