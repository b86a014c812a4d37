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

Catalogue *store_catalogue(Store *store, const char *capture, GError **error)
{
    return store->engine->catalogue(store, capture, error);
}

void catalogue_free(Catalogue *catalogue)
{
    g_ptr_array_unref(catalogue->events);
    g_ptr_array_unref(catalogue->hosts);
    g_free(catalogue);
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

Slice slice_empty(const Engine *engine)
{
    Coverage coverage = {
        .caveats = g_ptr_array_new_with_free_func(g_free),
        .hosts = g_array_new(false, false, sizeof(HostCoverage)),
        .events = g_array_new(false, false, sizeof(EventCoverage)),
        .notices = g_array_new(false, false, sizeof(NoticeCoverage)),
    };

    g_array_set_clear_func(coverage.notices, clear_notice);
    return (Slice){engine, coverage, g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
}

Slice *slice_open(Store *store, const Filter *filter, const Grouping *grouping, GError **error)
{
    return store->engine->slice_open(store, filter, grouping, error);
}

void slice_close(Slice *slice)
{
    g_array_unref(slice->coverage.notices);
    g_array_unref(slice->coverage.events);
    g_array_unref(slice->coverage.hosts);
    g_ptr_array_unref(slice->coverage.caveats);
    g_ptr_array_unref(slice->shares);
    g_clear_pointer(&slice->time, reported_time_free);
    slice->engine->slice_close(slice);
}

const Coverage *slice_coverage(const Slice *slice)
{
    return &slice->coverage;
}

static int compare_hosts(const void *a, const void *b)
{
    return strcmp(((const HostCoverage *)a)->origin->host, ((const HostCoverage *)b)->origin->host);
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

GArray *slice_new_shares(Slice *slice)
{
    GArray *shares = g_array_new(false, false, sizeof(Share));

    g_ptr_array_add(slice->shares, shares);
    return shares;
}

bool slice_check_count(size_t count, GError **error)
{
    return count <= SLICE_ANSWER_MAX ||
           fail(error, ERROR_FAILED,
                "the answer has more than %s rows or frames\n"
                "hint: use fewer keys, or ask for less, with --since, --until or --host",
                sum_format_grouped(SLICE_ANSWER_MAX).text);
}

bool store_prepare_chore(Store *store, const Retention *retention, int64_t now_ns, Chore **chore,
                         GError **error)
{
    return store->engine->prepare_chore(store, retention, now_ns, chore, error);
}

bool store_apply_chore(Store *store, const Chore *chore, GError **error)
{
    return store->engine->apply_chore(store, chore, error);
}

const char *chore_news(const Chore *chore)
{
    return chore->news;
}

void chore_free(Chore *chore)
{
    g_free(chore->news);
    chore->engine->chore_free(chore);
}
