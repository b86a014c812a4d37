// The inside of a Store that is a file, and what its writes share.
#pragma once

#include "store/engine.h"
#include "store/sqlite/sql.h"

typedef struct {
    Store base;
    char *path;
    int writer_fd; // holds a shared flock; -1 in a reader
    Sql *sql;
    StoreLimits limits;
    bool has_size_max;
    uint64_t size_max;        // as in Retention
    int64_t checkpoint_pages; // that SQLite has been told of
    struct Dictionary *dictionary;
    struct OpenTrees *open_trees;
    int64_t data_version;   // changes when another handle commits
    int64_t next_repair_ns; // monotonic
} FileStore;

static inline FileStore *file_store(Store *store)
{
    return (FileStore *)store;
}

// Starts a transaction unless there is one. Fails, and loses nothing, if the log has no room.
bool store_begin(FileStore *store, GError **error);

// The same, but it also fails if the store is full.
bool store_begin_growing(FileStore *store, GError **error);

// After a failure it undoes everything since the last commit.
bool store_check_write(FileStore *store, GError **error);

// The members of its Engine that are defined apart from write/store.c.
extern const EngineReader file_reader;
bool file_store_add(Store *base, const Pfleet__Batch *batch, GError **error);
bool file_store_delete(Store *base, Deletion *deletion, GError **error);
bool file_store_add_symbols(Store *base, const Pfleet__AddSymbols *piece, int64_t now_ns,
                            Pfleet__SymbolsAdded *added, GError **error);
GArray *file_store_revoked_keys(Store *base, GError **error);
bool file_store_add_revoked_keys(Store *base, const GArray *keys, GError **error);
StoredBatchesFinder file_store_find_stored_batches;
bool file_store_prepare_job(Store *store, const Retention *retention, int64_t now_ns,
                            MaintenanceJob **job, GError **error);
bool file_store_apply_job(Store *base, const MaintenanceJob *job, GError **error);
void file_job_free(MaintenanceJob *base);
