// The inside of a Store in ClickHouse, and its part of an Engine.
#pragma once

#include "store/clickhouse/format/dictionary.h"
#include "store/clickhouse/write/ingest.h"
#include "store/engine.h"

typedef struct {
    Store base;
    Cluster *cluster;
    Terms *terms;
    size_t open_slices; // their text is the terms'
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

// The hosts of the continuous data that have not expired, as an array of Latest. Their origins are
// loaded. The facts must include FACT_HOST.
GArray *cluster_store_hosts(ClusterStore *store, const Facts *facts);

LIKE(store_retire) cluster_store_retire;
LIKE(store_delete) cluster_store_delete;
LIKE(store_add_symbols) cluster_store_add_symbols;
LIKE(store_revoked_keys) cluster_store_revoked_keys;
LIKE(store_add_revoked_keys) cluster_store_add_revoked_keys;
HoldingsFinder cluster_store_find_holdings;
LIKE(store_catalogue) cluster_store_catalogue;
LIKE(store_captures) cluster_store_captures;
LIKE(slice_open) cluster_slice_open;
LIKE(slice_close) cluster_slice_close;
LIKE(slice_rows) cluster_slice_rows;
LIKE(slice_tree) cluster_slice_tree;
LIKE(slice_counters) cluster_slice_counters;
LIKE(slice_add_times) cluster_slice_add_times;
LIKE(store_prepare_chore) cluster_store_prepare_chore;
LIKE(store_apply_chore) cluster_store_apply_chore;
LIKE(chore_free) cluster_chore_free;
