// What SQLite and ClickHouse each provide. An engine's own handle, slice and chore start with the
// structs here, and its functions keep the contracts of those in store.h, slice.h and upkeep.h.
#pragma once

#include "store/maintenance.h"
#include "store/overlap.h"
#include "store/reported_time.h"
#include "store/snapshot.h"

#define LIKE(function) __typeof__(function)

// Only engines have this one. It adds the times of the slice's windows that count for the subject.
bool slice_add_times(Slice *slice, RateSubject subject, ReportedTime *time, GError **error);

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

    HoldingsFinder *find_holdings;
    LIKE(store_catalogue) * catalogue;
    LIKE(store_captures) * captures;
    LIKE(slice_open) * slice_open;
    LIKE(slice_close) * slice_close;
    LIKE(slice_rows) * rows;
    LIKE(slice_tree) * tree;
    LIKE(slice_counters) * counters;
    LIKE(slice_add_times) * add_times;

    LIKE(store_prepare_chore) * prepare_chore;
    LIKE(store_apply_chore) * apply_chore;
    LIKE(chore_free) * chore_free;
} Engine;

struct Store {
    const Engine *engine;
};

struct Slice {
    const Engine *engine;
    Coverage coverage;
    GPtrArray *shares;  // arrays that results point to
    ReportedTime *time; // of the last sum; NULL before the first
    RateSubject time_subject;
};

struct Chore {
    const Engine *engine;
    char *news;
};

// slice_close() frees what this makes, and chore_free() the news.
Slice slice_empty(const Engine *engine);

// An empty array of Share that lasts as long as the slice.
GArray *slice_new_shares(Slice *slice);

// Puts the lists in the orders that Coverage promises, but for that of the notices themselves.
void coverage_sort(Coverage *coverage);

// An empty array of CaptureOutline.
GArray *capture_outlines_new(void);

// Fails if an answer has more than SLICE_ANSWER_MAX rows or nodes.
bool slice_check_count(size_t count, GError **error);
