// Deletes hosts' data, and retires hosts.
#include "store/maintenance/deletion.h"

#include "base/text.h"
#include "store/snapshot.h"

static bool selects_host(char *const *globs, size_t count, GStrv allowed, const char *host)
{
    return text_matches_any(globs, count, host) &&
           (allowed == NULL || text_matches_any(allowed, g_strv_length(allowed), host));
}

bool deletion_selects(const Deletion *deletion, const char *host)
{
    const Pfleet__Delete *request = deletion->request;

    return selects_host(request->globs, request->n_globs, deletion->allowed, host);
}

void deletion_add_notice(Deletion *deletion, const char *notice)
{
    MESSAGE_APPEND(deletion->arena, deletion->result, notices,
                   arena_strdup(deletion->arena, notice));
}

void deletion_plan(Deletion *deletion, ExpiryCutoffs cutoffs)
{
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    Plan asked = {.since_ns = MAX(deletion->since_ns, cutoffs.of[TIER_YEAR]), .cutoffs = cutoffs};

    asked.until_ns = deletion->request->capture[0] == '\0' ? deletion->until_ns : asked.since_ns;
    deletion->plan = plan_settle(asked);
    plan_explain(&deletion->plan, &asked, notices);
    for (size_t i = 0; i < notices->len; i++) {
        deletion_add_notice(deletion, notices->pdata[i]);
    }
}

Plan deletion_plan_of_rest(const Deletion *deletion)
{
    return plan_settle((Plan){.until_ns = END_OF_TIME_NS, .cutoffs = deletion->plan.cutoffs});
}

void deletion_count(Deletion *deletion, const char *host, DeletedData data)
{
    Pfleet__Deleted *result = deletion->result;

    if (!g_hash_table_contains(deletion->hosts, host)) {
        char *name = arena_strdup(deletion->arena, host);
        g_hash_table_add(deletion->hosts, name);
        MESSAGE_APPEND(deletion->arena, result, hosts, name);
    }
    if (data.batches > 0 && (result->batches == 0 || data.start_ns < result->since_ns)) {
        result->since_ns = data.start_ns;
    }
    result->until_ns = MAX(result->until_ns, data.end_ns);
    result->batches += data.batches;
    result->samples += data.samples;
}

bool deletion_is_due(const Deletion *deletion)
{
    return deletion->request->confirmed && deletion->result->n_hosts > 0;
}

Pfleet__Deleted *store_delete(Store *store, const Pfleet__Delete *request, GStrv allowed,
                              Arena *arena, GError **error)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    Pfleet__Deleted *result = MESSAGE_NEW(arena, deleted);
    Deletion deletion = {
        .request = request,
        .since_ns = request->since != NULL ? round_down(request->since->ns, 1) : 0,
        .until_ns = request->until != NULL ? round_down(request->until->ns, 1) : END_OF_TIME_NS,
        .allowed = allowed,
        .hosts = hosts,
        .arena = arena,
        .result = result,
    };

    if (!store->engine->remove(store, &deletion, error)) {
        return NULL;
    }
    if (result->n_hosts > 0) {
        qsort(result->hosts, result->n_hosts, sizeof *result->hosts, text_compare);
    }
    return result;
}

GStrv store_retire(Store *store, const Pfleet__Retire *retire, GStrv allowed, GError **error)
{
    g_autoptr(StoreCatalog) catalog = store_catalog(store, NULL, error);
    g_autoptr(GStrvBuilder) selected = g_strv_builder_new();

    if (catalog == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < catalog->hosts->len; i++) {
        if (selects_host(retire->globs, retire->n_globs, allowed, catalog->hosts->pdata[i])) {
            g_strv_builder_add(selected, catalog->hosts->pdata[i]);
        }
    }
    g_auto(GStrv) hosts = g_strv_builder_end(selected);

    return store->engine->retire(store, hosts, error) ? g_steal_pointer(&hosts) : NULL;
}
