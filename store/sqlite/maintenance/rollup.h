// Carries out a PendingRollup: adds up its windows into the next level, or into a group rollup.
#pragma once

#include "store/sqlite/format/rollup_queue.h"
#include "store/sqlite/write/file_space.h"

typedef struct FileRollup FileRollup;

// It only reads. What would be too much for one short write is left for another time.
FileRollup *rollup_prepare(Sql *sql, const PendingRollup *pending, const FileSpace *space);
void rollup_free(FileRollup *rollup);

// Whether the file has room for it. If not, rollup_prepare() has made it as small as it could.
bool rollup_fits(const FileRollup *rollup, const FileSpace *space);

void rollup_apply(Sql *sql, const FileRollup *rollup);
