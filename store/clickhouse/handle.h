// The inside of a Store in ClickHouse, and its part of an Engine.
#pragma once

#include "store/clickhouse/format/dictionary.h"
#include "store/clickhouse/write/ingest.h"
#include "store/engine.h"

typedef struct {
    Store base;
    Cluster *cluster;
    ClusterDictionary *dictionary;
    size_t open_snapshots; // their text is the cluster dictionary'
    uint64_t table_serial;

    bool is_prepared; // these two are a writer's
    Ingest *ingest;
} ClusterStore;

static inline ClusterStore *cluster_store(Store *store)
{
    return (ClusterStore *)store;
}

// Prepares the schema, unless that has been done since the last failure.
void cluster_store_begin(ClusterStore *store);

// After a failure it forgets what has not been committed, and what it believed to be stored.
bool cluster_store_check_write(ClusterStore *store, GError **error);

// The hosts of the continuous data that have not expired, as an array of Latest. Their host infos
// are loaded. The metadata must include METADATA_HOST.
GArray *cluster_store_hosts(ClusterStore *store, const Metadata *metadata);

LIKE(store_retire) cluster_store_retire;
LIKE(store_delete) cluster_store_delete;
LIKE(store_add_symbols) cluster_store_add_symbols;
LIKE(store_revoked_keys) cluster_store_revoked_keys;
LIKE(store_add_revoked_keys) cluster_store_add_revoked_keys;
StoredBatchesFinder cluster_store_find_stored_batches;
LIKE(store_catalog) cluster_store_catalog;
LIKE(store_captures) cluster_store_captures;
LIKE(snapshot_open) cluster_snapshot_open;
LIKE(snapshot_close) cluster_snapshot_close;
LIKE(snapshot_rows) cluster_snapshot_rows;
LIKE(snapshot_tree) cluster_snapshot_tree;
LIKE(snapshot_counters) cluster_snapshot_counters;
LIKE(snapshot_add_times) cluster_snapshot_add_times;
LIKE(store_prepare_job) cluster_store_prepare_job;
LIKE(store_apply_job) cluster_store_apply_job;
LIKE(maintenance_job_free) cluster_job_free;
