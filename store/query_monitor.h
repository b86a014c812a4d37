// What a running query shares with the thread that waits for it.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct QueryMonitor QueryMonitor;
struct QueryMonitor {
    atomic_bool is_cancelled; // set by the waiting thread; the query then fails soon
    atomic_uint percent;      // set by the query: how far it is through its present pass

    // If it is set, the query calls it often, on its own thread. It may block. Once it has returned
    // false it must keep doing so, and the query fails as if it had been cancelled.
    bool (*may_continue)(QueryMonitor *monitor);
};

static inline bool monitor_allows(QueryMonitor *monitor)
{
    return !monitor->is_cancelled &&
           (monitor->may_continue == NULL || monitor->may_continue(monitor));
}
