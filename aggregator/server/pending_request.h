// A request that has yet to be answered, and the answers that there are.
#pragma once

#include "aggregator/time/timekeeper.h"
#include "transport/transport.h"

typedef struct {
    Listener *listener;
    Peer peer;
    uint64_t request_id;
    Timekeeper *clock;
} Ticket;

// Whether both have the same connection and request id.
bool ticket_equal(const Ticket *ticket, const Ticket *other);

// For the listener's thread.
void ticket_answer(const Ticket *ticket, Pfleet__Envelope *answer);
void ticket_ack(const Ticket *ticket);
void ticket_ack_with(const Ticket *ticket, Pfleet__Ack *ack);
void ticket_page(const Ticket *ticket, Pfleet__Page *page);
void ticket_refuse(const Ticket *ticket, const GError *error);

// Leaves the ticket unanswered. False if its connection is gone.
bool ticket_progress(const Ticket *ticket, unsigned percent);
