// The inside of a Remote, for this folder only: sending one request, waiting for its response, and
// turning to another aggregator.
#pragma once

#include "client/remote.h"
#include "transport/transport.h"

struct Remote {
    KeyFile key;
    Link *link;
    Failures failures; // since the last response
    uint64_t request_id;
    GArray *unanswered; // of SentBatch
    uint64_t batches_stored;
};

typedef struct {
    uint64_t request_id;
    GBytes *frame;
} SentBatch;

// A request, and how to wait for its response.
typedef struct {
    Pfleet__Envelope request;
    Pfleet__Envelope__BodyCase expected;
    atomic_uint *percent; // follows the aggregator's progress, unless it is NULL
    int cancel_fd;        // cancels the call once it is readable; -1 if nothing does
    int64_t timeout_ns;   // 0 for the usual one
} RemoteCall;

bool remote_call_is_cancelled(const RemoteCall *call);

// Sends the request to the aggregator that is in use, and returns the expected response.
Pfleet__Envelope *remote_exchange(Remote *remote, RemoteCall *call, Arena *arena, GError **error);

// The next envelope that is neither a progress report nor the answer to a ping.
Pfleet__Envelope *remote_await_response(Remote *remote, const RemoteCall *call, Arena *arena,
                                        GError **error);

// Turns a refusal or an unexpected response into an error, and returns false.
bool remote_fail_response(const Remote *remote, const Pfleet__Envelope *response, GError **error);

// Connects to another aggregator, if there is one and that may help. Takes ownership of `failure`.
bool remote_fail_over(Remote *remote, GError *failure, GError **error);
