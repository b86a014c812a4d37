// Limits how many unanswered requests each connection may have, so that no one peer fills a queue.
// Not thread-safe.
#pragma once

#include "aggregator/server/pending_request.h"

typedef struct RequestLimit RequestLimit;

RequestLimit *request_limit_new(unsigned per_peer_max);
void request_limit_free(RequestLimit *limit);

// Counts the request, or fails if its connection is at the limit. Release a request that was
// counted when it has been answered.
bool request_limit_take(RequestLimit *limit, const PendingRequest *request, GError **error);
void request_limit_release(RequestLimit *limit, const PendingRequest *request);

// Whether the request's connection must wait for an answer before it may send another.
bool request_limit_is_reached(RequestLimit *limit, const PendingRequest *request);
