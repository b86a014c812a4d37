// Moves the horizons, and removes what lies behind them and is no longer needed.
#pragma once

#include "store/clickhouse/format/manifest.h"

// Whether any has moved.
bool expiry_move_horizons(Cluster *cluster, const Facts *facts, const Retention *retention,
                          int64_t now_ns);

// `periods` is all of manifest_periods(). The facts must include FACT_SWEEP.
void expiry_remove_rows(Cluster *cluster, const Facts *facts, const Retention *retention,
                        const Manifest *manifest, const GArray *periods, int64_t now_ns);

// Takes out the entries that no query can need.
void expiry_prune(Manifest *manifest, const Facts *facts, const GArray *periods, int64_t now_ns);
