// Counts the bytes of the requests that wait for the writer, and limits them for each connection,
// for each key and in all. Each limit leaves room under the next, so that no one sender can keep
// the others out. Not thread-safe.
#pragma once

#include "aggregator/ingest/fair_queue.h"
#include "base/error.h"

typedef struct Backlog Backlog;

Backlog *backlog_new(void);
void backlog_free(Backlog *backlog);

// Fails with ERROR_FAILED if the bytes would pass one of the limits.
bool backlog_check_room(const Backlog *backlog, SenderId sender, size_t bytes, GError **error);

// Adds bytes, whatever the limits, or takes them off again if `change` is negative.
void backlog_change(Backlog *backlog, SenderId sender, int64_t change);

bool backlog_is_empty(const Backlog *backlog);
