#include "aggregator/server/pending_request.h"

#include <string.h>

bool ticket_equal(const Ticket *ticket, const Ticket *other)
{
    return ticket->request_id == other->request_id &&
           memcmp(&ticket->peer, &other->peer, sizeof(Peer)) == 0;
}

static bool send_to_peer(const Ticket *ticket, Pfleet__Envelope *envelope)
{
    envelope->request_id = ticket->request_id;
    return listener_send(ticket->listener, &ticket->peer, envelope);
}

void ticket_answer(const Ticket *ticket, Pfleet__Envelope *answer)
{
    send_to_peer(ticket, answer);
}

void ticket_ack_with(const Ticket *ticket, Pfleet__Ack *ack)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    envelope.body_case = PFLEET__ENVELOPE__BODY_ACK;
    envelope.ack = ack;
    send_to_peer(ticket, &envelope);
}

// An agent moves its batches to the time in an ack, so a doubtful one is left out.
void ticket_ack(const Ticket *ticket)
{
    TrustedTime time = timekeeper_read(ticket->clock);
    Pfleet__Ack ack = PFLEET__ACK__INIT;

    ack.server_time_ns = time.is_doubtful ? 0 : time.now_ns;
    ticket_ack_with(ticket, &ack);
}

void ticket_page(const Ticket *ticket, Pfleet__Page *page)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    envelope.body_case = PFLEET__ENVELOPE__BODY_PAGE;
    envelope.page = page;
    send_to_peer(ticket, &envelope);
}

void ticket_refuse(const Ticket *ticket, const GError *error)
{
    listener_refuse(ticket->listener, &ticket->peer, ticket->request_id, error);
}

bool ticket_progress(const Ticket *ticket, unsigned percent)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;
    Pfleet__Progress progress = PFLEET__PROGRESS__INIT;

    progress.percent = percent;
    envelope.body_case = PFLEET__ENVELOPE__BODY_PROGRESS;
    envelope.progress = &progress;
    return send_to_peer(ticket, &envelope);
}
