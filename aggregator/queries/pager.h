// Holds large replies while their clients fetch them, one page at a time. It limits their number
// and their total size, and drops those that no client has asked for in a while.
#pragma once

#include "aggregator/server/pending_request.h"

typedef struct Pager Pager;

Pager *pager_new(void);
void pager_free(Pager *pager);

// Sends the first page, and keeps a reference to the reply if there are more.
void pager_start(Pager *pager, const PendingRequest *pending, GBytes *reply);

// Sends a page of the reply that has the pending request's connection and request id.
bool pager_continue(Pager *pager, const PendingRequest *pending, uint64_t offset, GError **error);

// Drops the reply to this request, if it is held.
void pager_cancel(Pager *pager, const PendingRequest *pending);

// Drops the replies that have waited too long. Call it periodically.
void pager_expire(Pager *pager);
