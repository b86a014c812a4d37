// A request that has been received and not answered yet, and the ways to answer it. It is a plain
// value, which may be copied to any thread. Only the listener's thread may answer it.
#pragma once

#include "aggregator/time/fleet_clock.h"
#include "transport/transport.h"

typedef struct {
    Listener *listener;
    Peer peer;
    uint64_t request_id;
    FleetClock *clock;
} PendingRequest;

// Whether both have the same connection and request id.
bool pending_request_equal(const PendingRequest *request, const PendingRequest *other);

// Each of these sends one answer, and never blocks. An answer to a peer that is gone is dropped.
void pending_request_answer(const PendingRequest *request, Pfleet__Envelope *answer);
void pending_request_ack(const PendingRequest *request);
void pending_request_ack_with(const PendingRequest *request, Pfleet__Ack *ack);
void pending_request_page(const PendingRequest *request, Pfleet__Page *page);
void pending_request_refuse(const PendingRequest *request, const GError *error);
void pending_request_refuse_and_log(const PendingRequest *request, const GError *error);

// Tells the peer that the work goes on; the request stays pending. False if the connection is gone.
bool pending_request_progress(const PendingRequest *request, unsigned percent);
