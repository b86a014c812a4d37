// Which roll-ups count.
//
// A run adds up some windows of one period into windows of the next level. Its rows are written
// once, and mean nothing until a manifest names it. Every manifest is right by itself, since the
// batches that none of its runs lists are read as they came. So if two aggregators write one at
// the same time, either may win, and only work is lost.
#pragma once

#include "store/clickhouse/format/metadata.h"
#include "store/plan.h"

// These fields are stored, in this order.
typedef struct {
    // An entry of LEVEL_BATCH is not a run. It says that runs listed all of five minutes' batches
    // when their fingerprint was `id`, which spares queries the search for others.
    uint64_t level;
    int64_t start_ns;
    uint64_t id;
    uint64_t parent;      // the run of the next level that includes it; 0 if none has
    int64_t partition_ns; // any moment of the partition that holds its rows
    int64_t changed_ns;   // when it was made, or was added into its parent
} ManifestEntry;

typedef struct {
    uint64_t rank;
    GArray *entries;
} Manifest;

// The metadata must include METADATA_MANIFEST.
Manifest manifest_of(const Metadata *metadata);
void manifest_clear(Manifest *manifest);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Manifest, manifest_clear)

static inline ManifestEntry *manifest_entry(const Manifest *manifest, size_t index)
{
    return &g_array_index(manifest->entries, ManifestEntry, index);
}

// Writes it as the successor of the one that has this rank.
void manifest_write(Cluster *cluster, const Manifest *manifest, uint64_t rank_before);

// Five minutes' batches, as they are stored now. Any change to them changes the fingerprint.
typedef struct {
    int64_t start_ns;
    uint64_t fingerprint;
    uint64_t first_partition;
    const ManifestEntry *listed; // NULL if the manifest may lack some of them
} BatchPeriod;

// An array of BatchPeriod, in order, for those in the range that have batches.
GArray *manifest_periods(Cluster *cluster, const Manifest *manifest, int64_t since_ns,
                         int64_t until_ns);

// Conditions on the table `windows`. The first takes an array of ManifestEntry, and the second one
// of BatchPeriod; it holds for their batches that no run lists.
char *runs_sql(const GArray *runs);
char *unlisted_sql(const Manifest *manifest, const GArray *periods);

// A condition on `windows` that holds, for each batch of the plan, for the window that it is rolled
// into or for at least one copy of it. Copies have the same `batch`.
char *manifest_plan_sql(Cluster *cluster, const Manifest *manifest, const Plan *plan);
