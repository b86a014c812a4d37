// The thread that sees to roll-ups and expiry. It works out each chore on a handle of its own, so
// that the writer is held up only to apply it.
#pragma once

#include "aggregator/ingest/writer.h"
#include "aggregator/time/timekeeper.h"
#include "store/retention.h"

typedef struct Upkeep Upkeep;

Upkeep *upkeep_start(Store *written, const Retention *retention, Writer *writer, Timekeeper *clock,
                     GError **error);

// Has it look for a chore now, unless it is pausing after a failure.
void upkeep_wake(Upkeep *upkeep);

// Call it before the writer is closed.
void upkeep_stop(Upkeep *upkeep);
