// The metadata of the sort METADATA_REVOKED.
#include <xxhash.h>

#include "store/clickhouse/handle.h"
#include "transport/key_file.h"

enum {
    KEY_NUMBERS = sizeof(CurveKey) / sizeof(uint64_t)
};

GArray *cluster_store_revoked_keys(Store *base, GError **error)
{
    ClusterStore *store = cluster_store(base);
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(CurveKey));

    cluster_store_begin(store);
    g_autoptr(Metadata) metadata = metadata_read(store->cluster, METADATA_BIT(METADATA_REVOKED));
    const GArray *revoked = metadata_of(metadata, METADATA_REVOKED);
    for (size_t i = 0; i < revoked->len; i++) {
        const MetadataRow *record = &g_array_index(revoked, MetadataRow, i);
        g_array_append_vals(keys, record->numbers, record->count == KEY_NUMBERS ? 1 : 0);
    }
    return cluster_store_check_write(store, error) ? g_steal_pointer(&keys) : NULL;
}

bool cluster_store_add_revoked_keys(Store *base, const GArray *keys, GError **error)
{
    ClusterStore *store = cluster_store(base);
    g_autoptr(GString) rows = g_string_new(NULL);

    for (size_t i = 0; i < keys->len; i++) {
        uint64_t numbers[KEY_NUMBERS];
        memcpy(numbers, &g_array_index(keys, CurveKey, i), sizeof numbers);
        metadata_put(rows, (MetadataRow){.sort = METADATA_REVOKED,
                                         .key = XXH3_64bits(numbers, sizeof numbers),
                                         .rank = 1,
                                         .numbers = numbers,
                                         .count = KEY_NUMBERS});
    }
    cluster_store_begin(store);
    cluster_insert(store->cluster, "facts", rows);
    return cluster_store_check_write(store, error);
}
