// Answers a Query from a store. Every view goes through here, for a file and an aggregator alike.
#pragma once

#include "store/query_monitor.h"
#include "store/store.h"

// What the program that runs a query decides about it.
typedef struct {
    int64_t default_range_ns; // for a query that names no start; 0 means all that is stored
    int64_t now_ns;
    int64_t deadline_ns;   // by the monotonic clock; 0 means none
    size_t reply_size_max; // in bytes, when packed; 0 means no limit
    QueryMonitor *monitor; // may be NULL
} QuerySetting;

// The reply lives in the arena. The query need not be trusted: one that makes no sense fails with
// ERROR_USAGE. One that matches nothing fails with ERROR_NO_DATA, and the error says what there is.
Pfleet__Reply *query_answer(Store *store, const Pfleet__Query *query, const QuerySetting *setting,
                            Arena *arena, GError **error);
