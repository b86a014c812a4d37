// Writes the rows of a run. They count only once a manifest names it.
#pragma once

#include "store/clickhouse/format/manifest.h"

// Adds up the windows of the level below that meet a condition, each batch's once. False if there
// are none. `run` has its level, start and id; this sets where it is shelved.
bool rollup_write(Cluster *cluster, const Metadata *cutoffs, Entry *run, const char *sources);
