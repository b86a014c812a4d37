// Requests that write, on their way to the writer and back. Each is answered only after its
// commit. The functions are for the listener's thread.
#pragma once

#include "aggregator/ingest/growth_limit.h"
#include "aggregator/ingest/writer.h"
#include "aggregator/server/access.h"
#include "aggregator/server/pending_request.h"
#include "query/admin_request.h"

typedef struct Intake Intake;

// It signals the eventfd `done_fd` when intake_deliver() has work to do. It takes over
// `growth`, which is NULL for a store that has no size limit.
Intake *intake_new(Writer *writer, Access *access, GrowthLimit *growth, int done_fd);

// Call it after the writer is closed. Drops what has not been answered: its senders still have it.
void intake_free(Intake *intake);

// These two see to it that the ticket is answered. The first copies the frame, whose batch is yet
// to be checked, also against the grant's hosts. The second takes over the order.
void intake_add(Intake *intake, const Ticket *ticket, const Grant *grant,
                ProtobufCBinaryData frame);
void intake_order(Intake *intake, const Ticket *ticket, Order *order);

// Answers what is finished, and logs when trouble begins and ends. Also call it now and then.
// False if the store could not take a batch.
bool intake_deliver(Intake *intake);

// Why batches are being left with the agents, with a hint; NULL if they are not.
const char *intake_trouble(const Intake *intake);
