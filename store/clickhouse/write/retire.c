#include "store/clickhouse/handle.h"

// A host counts as retired while this row outranks that of its latest batch.
bool cluster_store_retire(Store *base, GStrv hosts, GError **error)
{
    ClusterStore *store = cluster_store(base);
    g_autoptr(Metadata) metadata = metadata_read(store->cluster, METADATA_BIT(METADATA_HOST));
    g_autoptr(GString) rows = g_string_new(NULL);

    for (char **name = hosts; *name != NULL; name++) {
        const MetadataRow *latest = metadata_find(metadata, METADATA_HOST, name_id(*name));
        metadata_put(rows, (MetadataRow){METADATA_RETIRED, latest->key, latest->rank + 1});
    }
    cluster_store_begin(store);
    cluster_insert(store->cluster, "facts", rows);
    return cluster_store_check_write(store, error);
}
