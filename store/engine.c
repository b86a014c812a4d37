// Passes each call on to the engine behind it.
#include "store/engine.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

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

GStrv store_retire(Store *store, const Pfleet__Retire *retire, GStrv allowed, GError **error)
{
    return store->engine->retire(store, retire, allowed, error);
}

Pfleet__Deleted *store_delete(Store *store, const Pfleet__Delete *request, GStrv allowed,
                              Arena *arena, GError **error)
{
    return store->engine->remove(store, request, allowed, arena, error);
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

StoreCatalog *store_catalog(Store *store, const char *capture, GError **error)
{
    return store->engine->catalog(store, capture, error);
}

void store_catalog_free(StoreCatalog *catalog)
{
    g_ptr_array_unref(catalog->events);
    g_ptr_array_unref(catalog->hosts);
    g_free(catalog);
}

GArray *store_captures(Store *store, GError **error)
{
    return store->engine->captures(store, error);
}

static void clear_outline(void *capture)
{
    g_free(((CaptureOutline *)capture)->name);
}

GArray *capture_outlines_new(void)
{
    GArray *captures = g_array_new(false, false, sizeof(CaptureOutline));

    g_array_set_clear_func(captures, clear_outline);
    return captures;
}

static void clear_notice(void *notice)
{
    g_ptr_array_unref(((NoticeCoverage *)notice)->hosts);
}

Snapshot snapshot_empty(const Engine *engine)
{
    Coverage coverage = {
        .caveats = g_ptr_array_new_with_free_func(g_free),
        .hosts = g_array_new(false, false, sizeof(HostCoverage)),
        .events = g_array_new(false, false, sizeof(EventCoverage)),
        .notices = g_array_new(false, false, sizeof(NoticeCoverage)),
    };

    g_array_set_clear_func(coverage.notices, clear_notice);
    return (Snapshot){engine, coverage,
                      g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
}

Snapshot *snapshot_open(Store *store, const Filter *filter, const Grouping *grouping,
                        GError **error)
{
    return store->engine->snapshot_open(store, filter, grouping, error);
}

void snapshot_close(Snapshot *snapshot)
{
    g_array_unref(snapshot->coverage.notices);
    g_array_unref(snapshot->coverage.events);
    g_array_unref(snapshot->coverage.hosts);
    g_ptr_array_unref(snapshot->coverage.caveats);
    g_ptr_array_unref(snapshot->shares);
    g_clear_pointer(&snapshot->time, reported_time_free);
    snapshot->engine->snapshot_close(snapshot);
}

const Coverage *snapshot_coverage(const Snapshot *snapshot)
{
    return &snapshot->coverage;
}

static int compare_hosts(const void *a, const void *b)
{
    return strcmp(((const HostCoverage *)a)->host_info->host,
                  ((const HostCoverage *)b)->host_info->host);
}

static int compare_events(const void *a, const void *b)
{
    const EventCoverage *first = a;
    const EventCoverage *second = b;

    if (first->samples != second->samples) {
        return first->samples > second->samples ? -1 : 1;
    }
    return strcmp(first->name, second->name) ?: strcmp(first->unit, second->unit);
}

void coverage_sort(Coverage *coverage)
{
    g_array_sort(coverage->hosts, compare_hosts);
    g_array_sort(coverage->events, compare_events);
    for (size_t i = 0; i < coverage->notices->len; i++) {
        g_ptr_array_sort(g_array_index(coverage->notices, NoticeCoverage, i).hosts, text_compare);
    }
}

GArray *snapshot_new_shares(Snapshot *snapshot)
{
    GArray *shares = g_array_new(false, false, sizeof(Share));

    g_ptr_array_add(snapshot->shares, shares);
    return shares;
}

bool snapshot_check_count(size_t count, GError **error)
{
    return count <= SNAPSHOT_ANSWER_MAX ||
           fail(error, ERROR_FAILED,
                "the answer has more than %s rows or frames\n"
                "hint: use fewer keys, or ask for less, with --since, --until or --host",
                sum_format_grouped(SNAPSHOT_ANSWER_MAX).text);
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
    return job->news;
}

void maintenance_job_free(MaintenanceJob *job)
{
    g_free(job->news);
    job->engine->maintenance_job_free(job);
}
