// The threads that answer queries, so that a slow query never delays the acks for agents' batches.
// All of these functions must be called from one thread.
#pragma once

#include "aggregator/queries/pager.h"
#include "query/admin_request.h"

typedef struct Workers Workers;

// The workers signal the eventfd `done_fd` when workers_deliver() has work to do. All their queries
// together may use `memory_max` bytes.
Workers *workers_new(Store *store, uint64_t memory_max, int done_fd, GError **error);

// Cancels the queries that are running, and drops those that are waiting.
void workers_free(Workers *workers);

bool workers_are_idle(const Workers *workers);

// Copies the query. Fails if too many are waiting, in all or from this connection.
bool workers_submit(Workers *workers, const PendingRequest *pending, const Pfleet__Query *query,
                    GError **error);

// The same for an admin request that only reads. It takes ownership of that, even if it fails.
bool workers_submit_admin(Workers *workers, const PendingRequest *pending, AdminRequest *admin,
                          GError **error);

// Stops this request's query if it is waiting or running. workers_deliver() then refuses it.
void workers_cancel(Workers *workers, const PendingRequest *pending);

// Hands finished replies to the pager, and refuses the queries that failed. It also sends progress
// to the clients that still wait, and cancels the queries of clients that have gone. So call it
// periodically, and not only when `done_fd` is signalled.
void workers_deliver(Workers *workers, Pager *pager);
