#include "base/text.h"
#include "store/clickhouse/format/hosts.h"
#include "store/clickhouse/handle.h"
#include "store/filter.h"

// A host is retired for as long as it has no later batch than now.
GStrv cluster_store_retire(Store *base, const Pfleet__Retire *retire, GStrv allowed, GError **error)
{
    ClusterStore *store = cluster_store(base);

    cluster_store_begin(store);
    g_autoptr(Metadata) metadata = metadata_read(store->cluster, METADATA_BIT(METADATA_HOST));
    g_autoptr(GArray) hosts = cluster_hosts_read(store->dictionary, metadata);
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
