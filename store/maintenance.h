// Keeps a fleet's store quick and within its limits: roll-ups and expiry, a job at a time.
//
// The long part of a job only reads, so it can have a thread and a handle of its own while the
// writer goes on. Answers are right whichever jobs have been done, so a job may always be dropped.
#pragma once

#include "store/retention.h"
#include "store/store.h"

typedef struct MaintenanceJob MaintenanceJob;

void maintenance_job_free(MaintenanceJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MaintenanceJob, maintenance_job_free)

// Works out the most urgent job; *job is NULL if there is none for now. Call it again only
// when that one has been committed or dropped. store_cancel() cuts it short.
bool store_prepare_job(Store *store, const Retention *retention, int64_t now_ns,
                       MaintenanceJob **job, GError **error);

// A write, short enough not to hold up batches. It needs a commit.
bool store_apply_job(Store *store, const MaintenanceJob *job, GError **error);

// What an operator should read in the log once the job is committed, or NULL.
const char *maintenance_job_message(const MaintenanceJob *job);

// From now on, store_add() on this handle of a file refuses what would take it past `size_max`.
void store_set_retention(Store *store, const Retention *retention);
