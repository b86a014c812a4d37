// Replies that are waiting for their clients to fetch them, a page at a time. They are few, and
// those that no one asks for are dropped.
#pragma once

#include "aggregator/server/pending_request.h"

typedef struct Pager Pager;

Pager *pager_new(void);
void pager_free(Pager *pager);

// Sends the first page, and keeps a reference to the reply if there are more.
void pager_start(Pager *pager, const PendingRequest *pending, GBytes *reply);

// Sends a page of the reply that has the pending request's connection and request id.
bool pager_continue(Pager *pager, const PendingRequest *pending, uint64_t offset, GError **error);

// Drops that reply, if it is held.
void pager_cancel(Pager *pager, const PendingRequest *pending);

// Drops what has waited too long. Call it now and then.
void pager_expire(Pager *pager);
