// The thread that sees to roll-ups and expiry. It works out each job on a handle of its own, so
// that the writer is held up only to apply it.
#pragma once

#include "aggregator/ingest/writer.h"
#include "aggregator/time/timekeeper.h"
#include "store/retention.h"

typedef struct Maintenance Maintenance;

Maintenance *maintenance_start(Store *written, const Retention *retention, Writer *writer,
                               Timekeeper *clock, GError **error);

// Has it look for a job now, unless it is pausing after a failure.
void maintenance_wake(Maintenance *maintenance);

// Call it before the writer is closed.
void maintenance_stop(Maintenance *maintenance);
