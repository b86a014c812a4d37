// Removes what lies before the cutoffs, and then the names that nothing uses, a step at a time.
#pragma once

#include "store/sqlite/handle.h"
#include "store/sqlite/write/file_space.h"

typedef struct Sweep Sweep;

// It only reads. NULL if there is nothing to remove.
Sweep *sweep_prepare(Sql *sql, const FileSpace *space, int64_t now_ns);
void sweep_free(Sweep *sweep);

void sweep_apply(FileStore *store, const Sweep *sweep);
