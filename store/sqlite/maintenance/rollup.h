// The job for a PendingRollup: rolls its windows up into the next level, or group rollups them.
#pragma once

#include "store/sqlite/format/rollup_queue.h"
#include "store/sqlite/write/size_limit.h"

typedef struct Rollup Rollup;

// It only reads. What would be too much for one short write is left for another time.
Rollup *rollup_prepare(Sql *sql, const PendingRollup *pending, const Room *room);
void rollup_free(Rollup *rollup);

// Whether the file has room for it. It is as small as it can be if not.
bool rollup_fits(const Rollup *rollup, const Room *room);

void rollup_apply(Sql *sql, const Rollup *rollup);
