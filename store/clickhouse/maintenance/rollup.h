// Writes the rows of a run. They count only once a manifest names it.
#pragma once

#include "store/clickhouse/format/manifest.h"

// Adds up the windows of the level below that meet a condition, each batch's once. False if there
// are none. `run` has its level, start and id; this sets its partition.
bool rollup_write(Cluster *cluster, const Metadata *cutoffs, ManifestEntry *run,
                  const char *sources);
