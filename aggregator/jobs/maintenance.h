// The thread that runs roll-ups and expiry. It prepares each job on a read-only handle of its own,
// so that the writer is needed only to apply the result.
#pragma once

#include "aggregator/ingest/writer.h"
#include "aggregator/time/fleet_clock.h"
#include "store/retention.h"

typedef struct Maintenance Maintenance;

// `store` is the writer's handle, and is used only to open another.
Maintenance *maintenance_start(Store *store, const Retention *retention, WriterThread *writer,
                               FleetClock *clock, GError **error);

// Makes it look for a job now, unless it is pausing after a failure.
void maintenance_wake(Maintenance *maintenance);

// Call it before the writer is closed.
void maintenance_stop(Maintenance *maintenance);
