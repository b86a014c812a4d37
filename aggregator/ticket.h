// A request that has yet to be answered, and the answers that there are.
#pragma once

#include "proto/transport.h"

typedef struct {
    Listener *listener;
    Peer peer;
    uint64_t request_id;
} Ticket;

// Whether both came over the same connection.
bool ticket_same_peer(const Ticket *ticket, const Ticket *other);

// For the listener's thread.
void ticket_ack(const Ticket *ticket);
void ticket_page(const Ticket *ticket, Pfleet__Page *page);
void ticket_retired(const Ticket *ticket, GStrv hosts);
void ticket_refuse(const Ticket *ticket, const GError *error);
