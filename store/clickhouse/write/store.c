// The Engine of ClickHouse, with those of its functions that are short.
#include <xxhash.h>

#include "base/error.h"
#include "store/clickhouse/format/schema.h"
#include "store/clickhouse/handle.h"
#include "store/clickhouse/write/ingest.h"
#include "transport/key_file.h"

enum {
    KEY_NUMBERS = sizeof(CurveKey) / sizeof(uint64_t)
};

void cluster_store_begin(ClusterStore *store)
{
    if (!store->is_prepared) {
        schema_prepare(store->cluster);
        store->is_prepared = cluster_ok(store->cluster);
    }
}

// Whatever is wrong with the cluster, an agent must keep its batch and try again.
bool cluster_store_check_write(ClusterStore *store, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (cluster_check(store->cluster, &failure)) {
        return true;
    }
    store->is_prepared = false;
    g_clear_pointer(&store->ingest, ingest_free);
    return fail(error, ERROR_FAILED, "%s", failure->message);
}

bool clickhouse_prepare(Store *store, GError **error)
{
    cluster_store_begin(cluster_store(store));
    return cluster_check(cluster_store(store)->cluster, error);
}

static bool add(Store *base, const Pfleet__Batch *batch, GError **error)
{
    ClusterStore *store = cluster_store(base);

    cluster_store_begin(store);
    store->ingest = store->ingest ?: ingest_new(store->cluster);
    return ingest_add(store->ingest, batch, error) && cluster_store_check_write(store, error);
}

static bool commit(Store *base, GError **error)
{
    ClusterStore *store = cluster_store(base);

    if (store->ingest != NULL) {
        ingest_commit(store->ingest);
    }
    return cluster_store_check_write(store, error);
}

static bool insert_facts(ClusterStore *store, GString *rows, GError **error)
{
    cluster_store_begin(store);
    cluster_insert(store->cluster, "facts", rows);
    return cluster_store_check_write(store, error);
}

// A host counts as retired while this row outranks that of its latest batch.
static bool retire(Store *base, GStrv hosts, GError **error)
{
    ClusterStore *store = cluster_store(base);
    g_autoptr(Metadata) metadata = metadata_read(store->cluster, METADATA_BIT(METADATA_HOST));
    g_autoptr(GString) rows = g_string_new(NULL);

    for (char **name = hosts; *name != NULL; name++) {
        const MetadataRow *latest = metadata_find(metadata, METADATA_HOST, name_id(*name));
        metadata_put(rows, (MetadataRow){METADATA_RETIRED, latest->key, latest->rank + 1});
    }
    return insert_facts(store, rows, error);
}

static GArray *revoked_keys(Store *base, GError **error)
{
    ClusterStore *store = cluster_store(base);
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(CurveKey));

    cluster_store_begin(store);
    g_autoptr(Metadata) metadata = metadata_read(store->cluster, METADATA_BIT(METADATA_REVOKED));
    for (size_t i = 0; i < metadata->of[METADATA_REVOKED]->len; i++) {
        const MetadataRow *fact = &g_array_index(metadata->of[METADATA_REVOKED], MetadataRow, i);
        g_array_append_vals(keys, fact->numbers, fact->count == KEY_NUMBERS ? 1 : 0);
    }
    return cluster_store_check_write(store, error) ? g_steal_pointer(&keys) : NULL;
}

static bool add_revoked_keys(Store *base, const GArray *keys, GError **error)
{
    g_autoptr(GString) rows = g_string_new(NULL);

    for (size_t i = 0; i < keys->len; i++) {
        uint64_t numbers[KEY_NUMBERS];
        memcpy(numbers, &g_array_index(keys, CurveKey, i), sizeof numbers);
        uint64_t hash = XXH3_64bits(numbers, sizeof numbers);
        metadata_put(rows, (MetadataRow){METADATA_REVOKED, hash, 1, numbers, KEY_NUMBERS});
    }
    return insert_facts(cluster_store(base), rows, error);
}

static Store *open_reader(Store *store, GError **error)
{
    return clickhouse_open(cluster_options(cluster_store(store)->cluster));
}

static void close_store(Store *base)
{
    ClusterStore *store = cluster_store(base);

    g_clear_pointer(&store->ingest, ingest_free);
    cluster_dictionary_free(store->dictionary);
    cluster_free(store->cluster);
    g_free(store);
}

static void cancel(Store *store)
{
    cluster_cancel(cluster_store(store)->cluster);
}

// Each insert makes a part that the servers must merge, so commits are few.
static const Engine engine = {
    .pace = {.commit_ns = 500 * NS_PER_MS, .maintenance_ns = 10 * NS_PER_SECOND},
    .reader = &cluster_reader,
    .open_reader = open_reader,
    .close = close_store,
    .cancel = cancel,
    .add = add,
    .commit = commit,
    .retire = retire,
    .remove = cluster_store_delete,
    .add_symbols = cluster_store_add_symbols,
    .revoked_keys = revoked_keys,
    .add_revoked_keys = add_revoked_keys,
    .find_stored_batches = cluster_store_find_stored_batches,
    .prepare_job = cluster_store_prepare_job,
    .apply_job = cluster_store_apply_job,
    .maintenance_job_free = cluster_job_free,
};

Store *clickhouse_open(const ClickHouseOptions *options)
{
    ClusterStore *store = g_new(ClusterStore, 1);
    Cluster *cluster = cluster_new(options);

    *store = (ClusterStore){{&engine}, cluster, cluster_dictionary_new(cluster)};
    return &store->base;
}
