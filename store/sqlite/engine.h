// SQLite's part of an Engine.
#pragma once

#include "store/engine.h"

LIKE(store_delete) file_store_delete;
LIKE(store_add_symbols) file_store_add_symbols;
LIKE(store_revoked_keys) file_store_revoked_keys;
LIKE(store_add_revoked_keys) file_store_add_revoked_keys;
StoredBatchesFinder file_store_find_stored_batches;
LIKE(store_catalog) file_store_catalog;
LIKE(store_captures) file_store_captures;
LIKE(snapshot_open) file_snapshot_open;
LIKE(snapshot_close) file_snapshot_close;
LIKE(snapshot_rows) file_snapshot_rows;
LIKE(snapshot_tree) file_snapshot_tree;
LIKE(snapshot_counters) file_snapshot_counters;
LIKE(snapshot_add_times) file_snapshot_add_times;
LIKE(store_prepare_job) file_store_prepare_job;
LIKE(store_apply_job) file_store_apply_job;
LIKE(maintenance_job_free) file_job_free;
