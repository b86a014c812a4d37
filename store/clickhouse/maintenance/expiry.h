// Stores the cutoffs, and removes what lies behind them and is no longer needed.
#pragma once

#include "store/clickhouse/format/manifest.h"

// Returns whether any has moved. The metadata must include METADATA_FIRST.
bool cluster_expiry_move_cutoffs(Cluster *cluster, const Metadata *metadata,
                                 const Retention *retention, int64_t now_ns);

// `periods` is all of manifest_periods(). The metadata must include METADATA_SWEEP.
void cluster_expiry_remove_rows(Cluster *cluster, const Metadata *metadata,
                                const Retention *retention, const Manifest *manifest,
                                const GArray *periods, int64_t now_ns);

// Takes out the entries that no query can need.
void cluster_expiry_prune(Manifest *manifest, const Metadata *metadata, const GArray *periods,
                          int64_t now_ns);
