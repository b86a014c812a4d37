// Counts each connection's unanswered requests, so that no one peer can fill a queue.
#pragma once

#include "aggregator/server/pending_request.h"

typedef struct Quota Quota;

Quota *quota_new(unsigned per_peer_max);
void quota_free(Quota *quota);

// Fails if the pending request's connection has its share already. Release each pending request
// that was taken.
bool quota_take(Quota *quota, const PendingRequest *pending, GError **error);
void quota_release(Quota *quota, const PendingRequest *pending);

bool quota_is_spent(Quota *quota, const PendingRequest *pending);
