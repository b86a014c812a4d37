// Requests that write, on their way to the writer and back. Each is answered only after its
// commit. The functions are for the listener's thread.
#pragma once

#include "aggregator/ingest/growth_limit.h"
#include "aggregator/ingest/writer.h"
#include "aggregator/server/access.h"
#include "aggregator/server/pending_request.h"
#include "query/admin_request.h"

typedef struct WriteQueue WriteQueue;

// It signals the eventfd `done_fd` when write_queue_deliver() has work to do. It takes over
// `growth`, which is NULL for a store that has no size limit.
WriteQueue *write_queue_new(Writer *writer, Access *access, GrowthLimit *growth, int done_fd);

// Call it after the writer is closed. Drops what has not been answered: its senders still have it.
void write_queue_free(WriteQueue *write_queue);

// These two see to it that the pending request is answered. The first copies the frame, whose batch
// is yet to be checked, also against the grant's hosts. The second takes over the order.
void write_queue_add(WriteQueue *write_queue, const PendingRequest *pending, const Grant *grant,
                     ProtobufCBinaryData frame);
void write_queue_order(WriteQueue *write_queue, const PendingRequest *pending, AdminRequest *order);

// Answers what is finished, and logs when trouble begins and ends. Also call it now and then.
// False if the store could not take a batch.
bool write_queue_deliver(WriteQueue *write_queue);

// Why batches are being left with the agents, with a hint; NULL if they are not.
const char *write_queue_trouble(const WriteQueue *write_queue);
