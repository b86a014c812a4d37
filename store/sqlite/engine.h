// SQLite's part of an Engine.
#pragma once

#include "store/engine.h"

LIKE(store_delete) file_store_delete;
LIKE(store_add_symbols) file_store_add_symbols;
LIKE(store_revoked_keys) file_store_revoked_keys;
LIKE(store_add_revoked_keys) file_store_add_revoked_keys;
HoldingsFinder file_store_find_holdings;
LIKE(store_catalogue) file_store_catalogue;
LIKE(store_captures) file_store_captures;
LIKE(slice_open) file_slice_open;
LIKE(slice_close) file_slice_close;
LIKE(slice_rows) file_slice_rows;
LIKE(slice_tree) file_slice_tree;
LIKE(slice_counters) file_slice_counters;
LIKE(slice_add_times) file_slice_add_times;
LIKE(store_prepare_chore) file_store_prepare_chore;
LIKE(store_apply_chore) file_store_apply_chore;
LIKE(chore_free) file_chore_free;
