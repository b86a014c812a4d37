#include "store/clickhouse/format/hosts.h"

GArray *cluster_hosts_read(ClusterDictionary *dictionary, const Metadata *metadata)
{
    const GArray *all = metadata->of[METADATA_HOST];
    GArray *hosts = g_array_new(false, false, sizeof(Latest));
    g_autoptr(Ids) host_infos = ids_new();

    for (size_t i = 0; i < all->len; i++) {
        Latest latest = latest_of(&g_array_index(all, MetadataRow, i));
        if (latest.start_ns >= metadata_cutoff_ns(metadata, TIER_YEAR)) {
            g_array_append_val(hosts, latest);
            ids_add(host_infos, latest.host_info);
        }
    }
    cluster_dictionary_load(dictionary, ENTRY_HOST_INFO, host_infos);
    return hosts;
}
