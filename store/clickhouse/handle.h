// The inside of a Store in ClickHouse, and its part of an Engine.
#pragma once

#include "store/clickhouse/clickhouse.h"
#include "store/clickhouse/format/dictionary.h"
#include "store/clickhouse/format/metadata.h"
#include "store/engine.h"

typedef struct {
    Store base;
    Cluster *cluster;
    ClusterDictionary *dictionary;
    size_t open_snapshots; // they point to the dictionary's text, so it is trimmed only without any
    uint64_t table_serial;

    bool is_prepared; // these two are a writer's
    struct Ingest *ingest;
} ClusterStore;

static inline ClusterStore *cluster_store(Store *store)
{
    return (ClusterStore *)store;
}

// Prepares the schema, unless that has been done since the last failure.
void cluster_store_begin(ClusterStore *store);

// After a failure it forgets what has not been committed, and what it believed to be stored.
bool cluster_store_check_write(ClusterStore *store, GError **error);

// The members of its Engine that are defined apart from write/store.c.
extern const EngineReader cluster_reader;
bool cluster_store_delete(Store *base, Deletion *deletion, GError **error);
bool cluster_store_add_symbols(Store *base, const Pfleet__AddSymbols *piece, int64_t now_ns,
                               Pfleet__SymbolsAdded *added, GError **error);
StoredBatchesFinder cluster_store_find_stored_batches;
bool cluster_store_prepare_job(Store *store, const Retention *retention, int64_t now_ns,
                               MaintenanceJob **job, GError **error);
bool cluster_store_apply_job(Store *base, const MaintenanceJob *job, GError **error);
void cluster_job_free(MaintenanceJob *job);
