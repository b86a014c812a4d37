#include "aggregator/ticket.h"

#include <string.h>

#include "base/clock.h"

bool ticket_same_peer(const Ticket *ticket, const Ticket *other)
{
    return memcmp(&ticket->peer, &other->peer, sizeof(Peer)) == 0;
}

void ticket_ack(const Ticket *ticket)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;
    Pfleet__Ack ack = PFLEET__ACK__INIT;

    ack.server_time_ns = clock_wall_ns();
    envelope.request_id = ticket->request_id;
    envelope.body_case = PFLEET__ENVELOPE__BODY_ACK;
    envelope.ack = &ack;
    listener_send(ticket->listener, &ticket->peer, &envelope);
}

void ticket_page(const Ticket *ticket, Pfleet__Page *page)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    envelope.request_id = ticket->request_id;
    envelope.body_case = PFLEET__ENVELOPE__BODY_PAGE;
    envelope.page = page;
    listener_send(ticket->listener, &ticket->peer, &envelope);
}

void ticket_retired(const Ticket *ticket, GStrv hosts)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;
    Pfleet__Retired retired = PFLEET__RETIRED__INIT;

    retired.hosts = hosts;
    retired.n_hosts = g_strv_length(hosts);
    envelope.request_id = ticket->request_id;
    envelope.body_case = PFLEET__ENVELOPE__BODY_RETIRED;
    envelope.retired = &retired;
    listener_send(ticket->listener, &ticket->peer, &envelope);
}

void ticket_refuse(const Ticket *ticket, const GError *error)
{
    listener_refuse(ticket->listener, &ticket->peer, ticket->request_id, error);
}
