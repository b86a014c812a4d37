// Hands batches and other requests that change the store to the writer, and answers each after its
// commit. The functions are for the listener's thread.
#pragma once

#include "aggregator/ingest/fair_share.h"
#include "aggregator/ingest/writer.h"
#include "aggregator/server/access.h"
#include "aggregator/server/pending_request.h"
#include "query/admin_request.h"

typedef struct WriteQueue WriteQueue;

// It signals the eventfd `done_fd` when write_queue_deliver() has work to do. It takes over
// `fair_share`, which is NULL for a store that has no size limit.
WriteQueue *write_queue_new(WriterThread *writer, Access *access, FairShare *fair_share,
                            int done_fd);

// Call it after the writer is closed. It drops what has not been answered, which the senders will
// send again.
void write_queue_free(WriteQueue *queue);

// Queues a copy of a compressed batch, which is checked later, also against the grant's hosts. It
// fails if too much is waiting already, and the caller must then refuse the request.
bool write_queue_add_batch(WriteQueue *queue, const PendingRequest *request, const Grant *grant,
                           ProtobufCBinaryData frame, GError **error);

// The same for an AdminRequest that writes. It takes that over, even if it fails.
bool write_queue_add_admin(WriteQueue *queue, const PendingRequest *request, AdminRequest *admin,
                           GError **error);

// Answers the requests that are finished, and logs when the store stops and resumes taking batches.
// Also call it a few times a second. Returns false if the store failed to take a batch.
bool write_queue_deliver(WriteQueue *queue);

// Says why batches are being left with the agents, with a hint. Returns NULL if they are not.
const char *write_queue_problem(const WriteQueue *queue);
