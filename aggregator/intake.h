// The thread that writes to the store, so that a slow disk holds up nothing but acks. It commits
// in groups, and a request is answered only after its commit. The functions are for one thread.
#pragma once

#include "aggregator/ticket.h"

typedef struct Intake Intake;

// It signals the eventfd `done_fd` when intake_deliver() has work to do.
Intake *intake_open(const char *path, int done_fd, GError **error);

// Drops what has not been answered: its senders still have it.
void intake_close(Intake *intake);

// These two copy the request, and see to it that the ticket is answered. The frame holds a batch
// that has passed batch_check(). `allowed` is a list of globs, or NULL for any host.
void intake_add(Intake *intake, const Ticket *ticket, ProtobufCBinaryData frame);
void intake_retire(Intake *intake, const Ticket *ticket, const Pfleet__Retire *retire,
                   const char *allowed);

// Answers what is finished, and logs when trouble begins and ends. Also call it now and then.
void intake_deliver(Intake *intake);
