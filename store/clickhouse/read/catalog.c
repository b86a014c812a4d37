// The hosts, events and captures that the store knows of.
#include "base/text.h"
#include "store/clickhouse/handle.h"
#include "store/filter.h"

GArray *cluster_store_hosts(ClusterStore *store, const Metadata *metadata)
{
    const GArray *all = metadata_of(metadata, METADATA_HOST);
    GArray *hosts = g_array_new(false, false, sizeof(Latest));
    g_autoptr(Ids) host_infos = ids_new();

    for (size_t i = 0; i < all->len; i++) {
        Latest latest = latest_of(&g_array_index(all, MetadataRow, i));
        if (latest.start_ns >= metadata_cutoff_ns(metadata, TIER_YEAR)) {
            g_array_append_val(hosts, latest);
            ids_add(host_infos, latest.host_info);
        }
    }
    cluster_dictionary_load(store->dictionary, ENTRY_HOST_INFO, host_infos);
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

static void add_names(ClusterStore *store, EntryKind sort, const Ids *ids, GPtrArray *names)
{
    cluster_dictionary_load(store->dictionary, sort, ids);
    for (size_t i = 0; i < ids->len; i++) {
        g_ptr_array_add(
            names, g_strdup(cluster_dictionary_parts(store->dictionary, sort, ids_at(ids, i))[0]));
    }
}

static void outline_continuous(ClusterStore *store, const Metadata *metadata, StoreCatalog *catalog)
{
    g_autoptr(GArray) hosts = cluster_store_hosts(store, metadata);

    for (size_t i = 0; i < hosts->len; i++) {
        const Latest *latest = &g_array_index(hosts, Latest, i);
        g_ptr_array_add(
            catalog->hosts,
            g_strdup(cluster_dictionary_host_info(store->dictionary, latest->host_info).host));
        catalog->last_start_ns = MAX(catalog->last_start_ns, latest->start_ns);
        catalog->last_end_ns = MAX(catalog->last_end_ns, latest->end_ns);
    }
    uint64_t first = MIN(metadata_find(metadata, METADATA_FIRST, 0)->rank, END_OF_TIME_NS);
    catalog->first_start_ns =
        MAX(earliness((int64_t)first), metadata_cutoff_ns(metadata, TIER_YEAR));
}

// A capture expires whole, by its last batch.
static Rows select_captures(ClusterStore *store, const Metadata *metadata, const char *name)
{
    return cluster_query(
        store->cluster,
        "SELECT run, min(start_ns) AS since_ns, max(start_ns) AS last_ns, max(last_end_ns), "
        "groupUniqArray(host) FROM windows@ WHERE level = %d AND run %s %" PRIu64
        " GROUP BY run HAVING last_ns >= %" PRId64,
        LEVEL_CAPTURE, name != NULL ? "=" : "!=", name != NULL ? name_id(name) : 0,
        metadata_cutoff_ns(metadata, KIND_CAPTURES));
}

static void outline_capture(ClusterStore *store, const Metadata *metadata, const char *name,
                            StoreCatalog *catalog)
{
    g_auto(Rows) rows = select_captures(store, metadata, name);
    g_autoptr(Ids) hosts = ids_new();

    while (rows_next(&rows)) {
        cursor_u64(&rows.row);
        catalog->first_start_ns = read_moment(&rows.row);
        catalog->last_start_ns = read_moment(&rows.row);
        catalog->last_end_ns = read_moment(&rows.row);
        for (Cursor list = read_array(&rows.row); list.left > 0;) {
            ids_add(hosts, cursor_u64(&list));
        }
    }
    add_names(store, ENTRY_NAME, hosts, catalog->hosts);
}

StoreCatalog *cluster_store_catalog(Store *base, const char *capture, GError **error)
{
    ClusterStore *store = cluster_store(base);
    g_autoptr(StoreCatalog) catalog = g_new0(StoreCatalog, 1);
    g_autoptr(Metadata) metadata = metadata_read(
        store->cluster,
        capture == NULL ? METADATA_BIT(METADATA_HOST) | METADATA_BIT(METADATA_FIRST) : 0);
    g_autoptr(Ids) events = cluster_dictionary_list(store->dictionary, ENTRY_EVENT,
                                                    metadata_cutoff_ns(metadata, TIER_YEAR));

    catalog->hosts = g_ptr_array_new_with_free_func(g_free);
    catalog->events = g_ptr_array_new_with_free_func(g_free);
    if (capture != NULL) {
        outline_capture(store, metadata, capture, catalog);
    } else {
        outline_continuous(store, metadata, catalog);
    }
    add_names(store, ENTRY_EVENT, events, catalog->events);
    sort_names(catalog->hosts);
    sort_names(catalog->events);
    return cluster_check(store->cluster, error) ? g_steal_pointer(&catalog) : NULL;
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
    g_autoptr(Metadata) metadata = metadata_read(store->cluster, 0);
    g_auto(Rows) rows = select_captures(store, metadata, NULL);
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
    cluster_dictionary_load(store->dictionary, ENTRY_NAME, names);
    for (size_t i = 0; i < names->len; i++) {
        g_array_index(captures, CaptureOutline, i).name =
            g_strdup(cluster_dictionary_parts(store->dictionary, ENTRY_NAME, ids_at(names, i))[0]);
    }
    g_array_sort(captures, compare_newest_first);
    return cluster_check(store->cluster, error) ? g_steal_pointer(&captures) : NULL;
}

// A host is retired for as long as it has no later batch than now.
GStrv cluster_store_retire(Store *base, const Pfleet__Retire *retire, GStrv allowed, GError **error)
{
    ClusterStore *store = cluster_store(base);

    cluster_store_begin(store);
    g_autoptr(Metadata) metadata = metadata_read(store->cluster, METADATA_BIT(METADATA_HOST));
    g_autoptr(GArray) hosts = cluster_store_hosts(store, metadata);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);
    g_autoptr(GString) rows = g_string_new(NULL);

    for (size_t i = 0; i < hosts->len; i++) {
        const Latest *latest = &g_array_index(hosts, Latest, i);
        const char *name = cluster_dictionary_host_info(store->dictionary, latest->host_info).host;
        if (admin_request_names_host((Globs){retire->globs, retire->n_globs}, allowed, name)) {
            metadata_put(rows, (MetadataRow){METADATA_RETIRED, latest->host,
                                             recency(latest->start_ns, latest->end_ns) + 1});
            g_ptr_array_add(names, (char *)name);
        }
    }
    cluster_insert(store->cluster, "facts", rows);
    g_ptr_array_sort(names, text_compare);
    return cluster_store_check_write(store, error) ? g_strdupv((char **)names->pdata) : NULL;
}
