// Stores batches, commits them in groups, and only then acks them.
#pragma once

#include "aggregator/ticket.h"

typedef struct Intake Intake;

Intake *intake_open(const char *path, GError **error);
void intake_close(Intake *intake);

// Takes a checked batch, and sees to it that the ticket is answered.
void intake_add(Intake *intake, const Ticket *ticket, const Pfleet__Batch *batch);

// When intake_commit() should next be called, by the monotonic clock; INT64_MAX if nothing waits.
int64_t intake_due_ns(const Intake *intake);
void intake_commit(Intake *intake);
