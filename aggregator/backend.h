// Opens the aggregator's store, and starts the threads that use it: the writer, the query workers
// and maintenance. The functions are for the listener's thread.
#pragma once

#include "aggregator/ingest/write_queue.h"
#include "aggregator/jobs/disk_monitor.h"
#include "aggregator/jobs/maintenance.h"
#include "aggregator/jobs/revocations.h"
#include "aggregator/options.h"
#include "aggregator/queries/workers.h"

typedef struct {
    // The caller sets these three, and keeps them alive.
    AggregatorOptions *options;
    Access *access;
    FleetClock *clock;

    int done_fd; // an eventfd that is readable when backend_update() has answers to send
    WriterThread *writer;
    WriteQueue *write_queue;
    Workers *workers;
    Maintenance *maintenance;
    Revocations *revocations;
    DiskMonitor *disk; // NULL with ClickHouse
} Backend;

// Also fills in the default size limit in the options. Call backend_stop() even if it fails.
bool backend_start(Backend *backend, GError **error);

// Drops the requests that have not been answered.
void backend_stop(Backend *backend);

// Closes the store and opens it again. Call it only while no query is under way.
bool backend_restart(Backend *backend, GError **error);

// Answers the writes and queries that have finished. Also call it a few times a second.
void backend_update(Backend *backend, Pager *pager);

// Returns the store's limits and problems, in the arena.
Pfleet__StoreStatus *backend_status(const Backend *backend, Arena *arena);
