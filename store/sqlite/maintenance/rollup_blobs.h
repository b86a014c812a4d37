// Works out the blobs of drafts from those of their sources. It only reads.
#pragma once

#include "store/sqlite/maintenance/rollup_window.h"

// Each draft gets its sources' totals, and what a window of that level has of their samples.
void rollup_blobs_of_windows(Sql *sql, GPtrArray *drafts, Level level, bool with_stacks);

// The draft gets what a group rollup has of its sources' samples.
void rollup_blobs_of_group(Sql *sql, Draft *draft);
