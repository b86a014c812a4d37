// Query -> Reply: every view of a store, the same for a file and for an aggregator.
#pragma once

#include "store/query_monitor.h"
#include "store/store.h"

typedef struct {
    int64_t default_range_ns; // for a query that names no start; 0 means the whole content
    int64_t now_ns;
    int64_t deadline_ns;   // monotonic; 0 means none
    size_t reply_size_max; // packed; 0 means any
    QueryMonitor *monitor; // may be NULL
} QuerySetting;

// The reply lives in the arena. The query may come from a stranger: one that makes no sense fails
// with ERROR_USAGE. One that matches nothing fails with ERROR_NO_DATA, and says what there is.
Pfleet__Reply *query_answer(Store *store, const Pfleet__Query *query, const QuerySetting *setting,
                            Arena *arena, GError **error);
