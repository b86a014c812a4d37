// The hosts, events and captures that the store knows of.
#include "base/text.h"
#include "store/clickhouse/handle.h"
#include "store/filter.h"

GArray *cluster_store_hosts(ClusterStore *store, const Facts *facts)
{
    const GArray *all = facts_of(facts, FACT_HOST);
    GArray *hosts = g_array_new(false, false, sizeof(Latest));
    g_autoptr(Ids) origins = ids_new();

    for (size_t i = 0; i < all->len; i++) {
        Latest latest = latest_of(&g_array_index(all, Fact, i));
        if (latest.start_ns >= facts_horizon_ns(facts, TIER_YEAR)) {
            g_array_append_val(hosts, latest);
            ids_add(origins, latest.origin);
        }
    }
    terms_load(store->terms, TERM_ORIGIN, origins);
    return hosts;
}

static void sort_names(GPtrArray *names)
{
    g_ptr_array_sort(names, text_compare);
    for (size_t i = names->len; i-- > 1;) {
        if (strcmp(names->pdata[i], names->pdata[i - 1]) == 0) {
            g_ptr_array_remove_index(names, i);
        }
    }
}

static void add_names(ClusterStore *store, TermSort sort, const Ids *ids, GPtrArray *names)
{
    terms_load(store->terms, sort, ids);
    for (size_t i = 0; i < ids->len; i++) {
        g_ptr_array_add(names, g_strdup(terms_parts(store->terms, sort, ids_at(ids, i))[0]));
    }
}

static void outline_continuous(ClusterStore *store, const Facts *facts, Catalogue *catalogue)
{
    g_autoptr(GArray) hosts = cluster_store_hosts(store, facts);

    for (size_t i = 0; i < hosts->len; i++) {
        const Latest *latest = &g_array_index(hosts, Latest, i);
        g_ptr_array_add(catalogue->hosts,
                        g_strdup(terms_origin(store->terms, latest->origin).host));
        catalogue->last_start_ns = MAX(catalogue->last_start_ns, latest->start_ns);
        catalogue->last_end_ns = MAX(catalogue->last_end_ns, latest->end_ns);
    }
    uint64_t first = MIN(facts_find(facts, FACT_FIRST, 0)->rank, END_OF_TIME_NS);
    catalogue->first_start_ns = MAX(earliness((int64_t)first), facts_horizon_ns(facts, TIER_YEAR));
}

// A capture expires whole, by its last batch.
static Rows select_captures(ClusterStore *store, const Facts *facts, const char *name)
{
    return cluster_query(
        store->cluster,
        "SELECT run, min(start_ns) AS since_ns, max(start_ns) AS last_ns, max(last_end_ns), "
        "groupUniqArray(host) FROM windows@ WHERE level = %d AND run %s %" PRIu64
        " GROUP BY run HAVING last_ns >= %" PRId64,
        LEVEL_CAPTURE, name != NULL ? "=" : "!=", name != NULL ? name_id(name) : 0,
        facts_horizon_ns(facts, KIND_CAPTURES));
}

static void outline_capture(ClusterStore *store, const Facts *facts, const char *name,
                            Catalogue *catalogue)
{
    g_auto(Rows) rows = select_captures(store, facts, name);
    g_autoptr(Ids) hosts = ids_new();

    while (rows_next(&rows)) {
        cursor_u64(&rows.row);
        catalogue->first_start_ns = read_moment(&rows.row);
        catalogue->last_start_ns = read_moment(&rows.row);
        catalogue->last_end_ns = read_moment(&rows.row);
        for (Cursor list = read_array(&rows.row); list.left > 0;) {
            ids_add(hosts, cursor_u64(&list));
        }
    }
    add_names(store, TERM_NAME, hosts, catalogue->hosts);
}

Catalogue *cluster_store_catalogue(Store *base, const char *capture, GError **error)
{
    ClusterStore *store = cluster_store(base);
    g_autoptr(Catalogue) catalogue = g_new0(Catalogue, 1);
    g_autoptr(Facts) facts = facts_read(
        store->cluster, capture == NULL ? FACT_BIT(FACT_HOST) | FACT_BIT(FACT_FIRST) : 0);
    g_autoptr(Ids) events =
        terms_list(store->terms, TERM_EVENT, facts_horizon_ns(facts, TIER_YEAR));

    catalogue->hosts = g_ptr_array_new_with_free_func(g_free);
    catalogue->events = g_ptr_array_new_with_free_func(g_free);
    if (capture != NULL) {
        outline_capture(store, facts, capture, catalogue);
    } else {
        outline_continuous(store, facts, catalogue);
    }
    add_names(store, TERM_EVENT, events, catalogue->events);
    sort_names(catalogue->hosts);
    sort_names(catalogue->events);
    return cluster_check(store->cluster, error) ? g_steal_pointer(&catalogue) : NULL;
}

static int compare_newest_first(const void *a, const void *b)
{
    const CaptureOutline *first = a;
    const CaptureOutline *second = b;

    return (first->start_ns < second->start_ns) - (first->start_ns > second->start_ns)
               ?: strcmp(first->name, second->name);
}

GArray *cluster_store_captures(Store *base, GError **error)
{
    ClusterStore *store = cluster_store(base);
    g_autoptr(Facts) facts = facts_read(store->cluster, 0);
    g_auto(Rows) rows = select_captures(store, facts, NULL);
    g_autoptr(GArray) captures = capture_outlines_new();
    g_autoptr(Ids) names = ids_new();

    while (rows_next(&rows)) {
        ids_add(names, cursor_u64(&rows.row));
        CaptureOutline capture = {.start_ns = read_moment(&rows.row)};
        read_moment(&rows.row);
        capture.end_ns = read_moment(&rows.row);
        read_array(&rows.row);
        g_array_append_val(captures, capture);
    }
    terms_load(store->terms, TERM_NAME, names);
    for (size_t i = 0; i < names->len; i++) {
        g_array_index(captures, CaptureOutline, i).name =
            g_strdup(terms_parts(store->terms, TERM_NAME, ids_at(names, i))[0]);
    }
    g_array_sort(captures, compare_newest_first);
    return cluster_check(store->cluster, error) ? g_steal_pointer(&captures) : NULL;
}

// A host is retired for as long as it has no later batch than now.
GStrv cluster_store_retire(Store *base, const Pfleet__Retire *retire, GStrv allowed, GError **error)
{
    ClusterStore *store = cluster_store(base);

    cluster_store_begin(store);
    g_autoptr(Facts) facts = facts_read(store->cluster, FACT_BIT(FACT_HOST));
    g_autoptr(GArray) hosts = cluster_store_hosts(store, facts);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);
    g_autoptr(GString) rows = g_string_new(NULL);

    for (size_t i = 0; i < hosts->len; i++) {
        const Latest *latest = &g_array_index(hosts, Latest, i);
        const char *name = terms_origin(store->terms, latest->origin).host;
        if (order_names_host((Globs){retire->globs, retire->n_globs}, allowed, name)) {
            fact_put(rows, (Fact){FACT_RETIRED, latest->host,
                                  recency(latest->start_ns, latest->end_ns) + 1});
            g_ptr_array_add(names, (char *)name);
        }
    }
    cluster_insert(store->cluster, "facts", rows);
    g_ptr_array_sort(names, text_compare);
    return cluster_store_check_write(store, error) ? g_strdupv((char **)names->pdata) : NULL;
}
