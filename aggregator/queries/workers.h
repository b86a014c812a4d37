// Threads that answer queries, so that no query holds up an ack. The functions are for one thread.
#pragma once

#include "aggregator/queries/pager.h"
#include "query/admin_request.h"

typedef struct Workers Workers;

// They signal the eventfd `done_fd` when workers_deliver() has work to do. All their queries share
// `memory_max` bytes.
Workers *workers_new(Store *store, uint64_t memory_max, int done_fd, GError **error);

// Cuts short the queries that are running, and drops those that are not.
void workers_free(Workers *workers);

bool workers_are_idle(const Workers *workers);

// Copies the query. Fails if too many are waiting, in all or from this connection.
bool workers_submit(Workers *workers, const PendingRequest *pending, const Pfleet__Query *query,
                    GError **error);

// The same for an order that only reads, which it takes over even if it fails.
bool workers_submit_order(Workers *workers, const PendingRequest *pending, AdminRequest *order,
                          GError **error);

// Has the pending request's query, if it is waiting or running, refused soon.
void workers_cancel(Workers *workers, const PendingRequest *pending);

// Hands finished replies to the pager, and refuses the queries that failed. Tells the other
// clients how far theirs are, and cancels those of clients that are gone. Also call it now and
// then.
void workers_deliver(Workers *workers, Pager *pager);
