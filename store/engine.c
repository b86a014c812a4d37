// Passes each call on to the engine behind it.
#include "store/engine.h"

Store *store_open_reader(Store *store, GError **error)
{
    return store->engine->open_reader(store, error);
}

void store_close(Store *store)
{
    store->engine->close(store);
}

void store_cancel(Store *store)
{
    store->engine->cancel(store);
}

StorePace store_pace(const Store *store)
{
    return store->engine->pace;
}

bool store_add(Store *store, const Pfleet__Batch *batch, GError **error)
{
    return store->engine->add(store, batch, error);
}

bool store_commit(Store *store, GError **error)
{
    return store->engine->commit(store, error);
}

bool store_add_symbols(Store *store, const Pfleet__AddSymbols *piece, int64_t now_ns,
                       Pfleet__SymbolsAdded *added, GError **error)
{
    return store->engine->add_symbols(store, piece, now_ns, added, error);
}

GArray *store_revoked_keys(Store *store, GError **error)
{
    return store->engine->revoked_keys(store, error);
}

bool store_add_revoked_keys(Store *store, const GArray *keys, GError **error)
{
    return store->engine->add_revoked_keys(store, keys, error);
}

bool store_prepare_job(Store *store, const Retention *retention, int64_t now_ns,
                       MaintenanceJob **job, GError **error)
{
    return store->engine->prepare_job(store, retention, now_ns, job, error);
}

bool store_apply_job(Store *store, const MaintenanceJob *job, GError **error)
{
    return store->engine->apply_job(store, job, error);
}

const char *maintenance_job_message(const MaintenanceJob *job)
{
    return job->message;
}

void maintenance_job_free(MaintenanceJob *job)
{
    g_free(job->message);
    job->engine->maintenance_job_free(job);
}
