// A request that has yet to be answered, and the answers that there are.
#pragma once

#include "aggregator/time/timekeeper.h"
#include "transport/transport.h"

typedef struct {
    Listener *listener;
    Peer peer;
    uint64_t request_id;
    Timekeeper *clock;
} PendingRequest;

// Whether both have the same connection and request id.
bool pending_request_equal(const PendingRequest *pending, const PendingRequest *other);

// For the listener's thread.
void pending_request_answer(const PendingRequest *pending, Pfleet__Envelope *answer);
void pending_request_ack(const PendingRequest *pending);
void pending_request_ack_with(const PendingRequest *pending, Pfleet__Ack *ack);
void pending_request_page(const PendingRequest *pending, Pfleet__Page *page);
void pending_request_refuse(const PendingRequest *pending, const GError *error);

// Leaves the pending request unanswered. False if its connection is gone.
bool pending_request_progress(const PendingRequest *pending, unsigned percent);
