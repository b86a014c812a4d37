// What the two engines, SQLite and ClickHouse, each provide. An engine's own handle and job start
// with the structs here. Its functions keep the contracts of their namesakes in store.h and
// maintenance.h. The decisions of what to roll up, expire and delete are in maintenance/, and what
// an engine provides for queries is in read/engine_reader.h.
#pragma once

#include "store/maintenance.h"
#include "store/overlap.h"

typedef struct Deletion Deletion; // maintenance/deletion.h
typedef struct EngineReader EngineReader;

typedef struct {
    StorePace pace;
    const EngineReader *reader;

    Store *(*open_reader)(Store *store, GError **error);
    void (*close)(Store *store);
    void (*cancel)(Store *store);

    bool (*add)(Store *store, const Pfleet__Batch *batch, GError **error);
    bool (*commit)(Store *store, GError **error);
    bool (*retire)(Store *store, GStrv hosts, GError **error); // exact names, from the catalog
    bool (*remove)(Store *store, Deletion *deletion, GError **error);
    bool (*add_symbols)(Store *store, const Pfleet__AddSymbols *piece, int64_t now_ns,
                        Pfleet__SymbolsAdded *added, GError **error);
    GArray *(*revoked_keys)(Store *store, GError **error);
    bool (*add_revoked_keys)(Store *store, const GArray *keys, GError **error);
    StoredBatchesFinder *find_stored_batches;

    bool (*prepare_job)(Store *store, const Retention *retention, int64_t now_ns,
                        MaintenanceJob **job, GError **error);
    bool (*apply_job)(Store *store, const MaintenanceJob *job, GError **error);
    void (*maintenance_job_free)(MaintenanceJob *job);
} Engine;

struct Store {
    const Engine *engine;
};

struct MaintenanceJob {
    const Engine *engine;
    char *message; // maintenance_job_free() frees it
};
