// Checks that a request's key may make it, and passes it to the part of the aggregator that handles
// it. For the listener's thread.
#pragma once

#include "aggregator/backend.h"
#include "aggregator/capture/capture_relay.h"

// The parts that handle requests. All are borrowed.
typedef struct {
    Access *access;
    FleetClock *clock;
    Backend *backend;
    Pager *pager;
    AgentRegistry *registry;
    CaptureRelay *relay;
} Handlers;

// A KeyCheck for the listener. Its context is the Handlers.
bool dispatch_check_key(void *handlers, const CurveKey *key, const char *peer_address);

// Answers or refuses the request, at once or later. The request is needed only during the call.
void dispatch_request(const Handlers *handlers, Listener *listener, const Request *request);
