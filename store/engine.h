// What SQLite and ClickHouse each provide. An engine's own handle, snapshot and job start with the
// structs here, and its functions keep the contracts of those in store.h, slice.h and upkeep.h.
#pragma once

#include "store/maintenance.h"
#include "store/overlap.h"
#include "store/reported_time.h"
#include "store/snapshot.h"

#define LIKE(function) __typeof__(function)

// Only engines have this one. It adds the times of the snapshot's windows that count for the
// subject.
bool snapshot_add_times(Snapshot *snapshot, RateSubject subject, ReportedTime *time,
                        GError **error);

typedef struct {
    StorePace pace;

    LIKE(store_open_reader) * open_reader;
    LIKE(store_close) * close;
    LIKE(store_cancel) * cancel;

    LIKE(store_add) * add;
    LIKE(store_commit) * commit;
    LIKE(store_retire) * retire;
    LIKE(store_delete) * remove;
    LIKE(store_add_symbols) * add_symbols;
    LIKE(store_revoked_keys) * revoked_keys;
    LIKE(store_add_revoked_keys) * add_revoked_keys;

    StoredBatchesFinder *find_stored_batches;
    LIKE(store_catalog) * catalog;
    LIKE(store_captures) * captures;
    LIKE(snapshot_open) * snapshot_open;
    LIKE(snapshot_close) * snapshot_close;
    LIKE(snapshot_rows) * rows;
    LIKE(snapshot_tree) * tree;
    LIKE(snapshot_counters) * counters;
    LIKE(snapshot_add_times) * add_times;

    LIKE(store_prepare_job) * prepare_job;
    LIKE(store_apply_job) * apply_job;
    LIKE(maintenance_job_free) * maintenance_job_free;
} Engine;

struct Store {
    const Engine *engine;
};

struct Snapshot {
    const Engine *engine;
    Coverage coverage;
    GPtrArray *shares;  // arrays that results point to
    ReportedTime *time; // of the last sum; NULL before the first
    RateSubject time_subject;
};

struct MaintenanceJob {
    const Engine *engine;
    char *news;
};

// snapshot_close() frees what this makes, and maintenance_job_free() the news.
Snapshot snapshot_empty(const Engine *engine);

// An empty array of Share that lasts as long as the snapshot.
GArray *snapshot_new_shares(Snapshot *snapshot);

// Puts the lists in the orders that Coverage promises, but for that of the notices themselves.
void coverage_sort(Coverage *coverage);

// An empty array of CaptureOutline.
GArray *capture_outlines_new(void);

// Fails if an answer has more than SNAPSHOT_ANSWER_MAX rows or nodes.
bool snapshot_check_count(size_t count, GError **error);
