// Log lines that peers can cause. There is at most one a second, so that they cannot fill the log.
// For the listener's thread.
#pragma once

#include "aggregator/server/pending_request.h"

void complain_of_unknown_key(const char *peer_address);
void complain_of_full_registry(const char *host);

// Also sends the refusal.
void complain_of_request(const PendingRequest *pending, const GError *error);
