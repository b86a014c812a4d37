// Stores the cutoffs, and removes what lies behind them and is no longer needed.
#pragma once

#include "store/clickhouse/format/manifest.h"

// Returns whether any has moved. The metadata must include METADATA_FIRST.
bool cluster_expiry_move_cutoffs(Cluster *cluster, const Metadata *metadata,
                                 const Retention *retention, int64_t now_ns);

// What is known of a cluster while a maintenance job is prepared.
typedef struct {
    Cluster *cluster;
    const Retention *retention;
    const Metadata *metadata; // includes METADATA_SWEEP
    Manifest *manifest;       // the job's own copy
    const GArray *periods;    // all of manifest_periods()
    int64_t now_ns;
} ClusterState;

// Removes the expired rows, and takes the entries that no query can need out of the manifest.
void cluster_expiry_remove(const ClusterState *state);
