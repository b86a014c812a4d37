// Moves the cutoffs, and removes what lies behind them and is no longer needed.
#pragma once

#include "store/clickhouse/format/manifest.h"

// Whether any has moved.
bool expiry_move_cutoffs(Cluster *cluster, const Metadata *metadata, const Retention *retention,
                         int64_t now_ns);

// `periods` is all of manifest_periods(). The metadata must include METADATA_SWEEP.
void expiry_remove_rows(Cluster *cluster, const Metadata *metadata, const Retention *retention,
                        const Manifest *manifest, const GArray *periods, int64_t now_ns);

// Takes out the entries that no query can need.
void expiry_prune(Manifest *manifest, const Metadata *metadata, const GArray *periods,
                  int64_t now_ns);
