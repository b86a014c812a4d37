// The hosts, events and captures that the store knows of.
#include "store/clickhouse/format/hosts.h"
#include "store/clickhouse/read/snapshot.h"

static void add_names(ClusterStore *store, EntryKind kind, const Ids *ids, GPtrArray *names)
{
    cluster_dictionary_load(store->dictionary, kind, ids);
    for (size_t i = 0; i < ids->len; i++) {
        g_ptr_array_add(
            names, g_strdup(cluster_dictionary_parts(store->dictionary, kind, ids_at(ids, i))[0]));
    }
}

static void outline_continuous(ClusterStore *store, const Metadata *metadata, StoreCatalog *catalog)
{
    g_autoptr(GArray) hosts = cluster_hosts_read(store->dictionary, metadata);

    for (size_t i = 0; i < hosts->len; i++) {
        const Latest *latest = &g_array_index(hosts, Latest, i);
        g_ptr_array_add(
            catalog->hosts,
            g_strdup(cluster_dictionary_host_info(store->dictionary, latest->host_info).host));
        catalog->last_start_ns = MAX(catalog->last_start_ns, latest->start_ns);
        catalog->last_end_ns = MAX(catalog->last_end_ns, latest->end_ns);
    }
    catalog->first_start_ns =
        MAX(metadata_first_start_ns(metadata), metadata_cutoff_ns(metadata, TIER_YEAR));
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
        ids_add_all(hosts, read_array(&rows.row));
    }
    add_names(store, ENTRY_NAME, hosts, catalog->hosts);
}

bool cluster_store_catalog(Store *base, const char *capture, StoreCatalog *catalog, GError **error)
{
    ClusterStore *store = cluster_store(base);
    g_autoptr(Metadata) metadata = metadata_read(
        store->cluster,
        capture == NULL ? METADATA_BIT(METADATA_HOST) | METADATA_BIT(METADATA_FIRST) : 0);
    g_autoptr(Ids) events = cluster_dictionary_list(store->dictionary, ENTRY_EVENT,
                                                    metadata_cutoff_ns(metadata, TIER_YEAR));

    if (capture != NULL) {
        outline_capture(store, metadata, capture, catalog);
    } else {
        outline_continuous(store, metadata, catalog);
    }
    add_names(store, ENTRY_EVENT, events, catalog->events);
    return cluster_check(store->cluster, error);
}

bool cluster_store_captures(Store *base, GArray *captures, GError **error)
{
    ClusterStore *store = cluster_store(base);
    g_autoptr(Metadata) metadata = metadata_read(store->cluster, 0);
    g_auto(Rows) rows = select_captures(store, metadata, NULL);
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
            g_strdup(cluster_dictionary_name(store->dictionary, ids_at(names, i)));
    }
    return cluster_check(store->cluster, error);
}
