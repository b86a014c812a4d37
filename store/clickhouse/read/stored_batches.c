// What the store has of the batches, hosts and times that an import asks about.
#include "store/clickhouse/format/batch_rows.h"
#include "store/clickhouse/format/reported.h"
#include "store/clickhouse/handle.h"
#include "store/clickhouse/write/ingest.h"

static void add_receipts(Cluster *cluster, const Pfleet__ImportCheck *check,
                         StoredBatches *stored_batches)
{
    g_autoptr(Ids) periods = ids_new();
    g_autoptr(Ids) batches = ids_new();

    for (size_t i = 0; i < check->n_batches; i++) {
        const Pfleet__BatchOutline *batch = check->batches[i];
        int64_t original_ns = batch->start_ns + batch->clock_offset_ns;
        ids_add(periods, minute_of(original_ns));
        ids_add(batches, receipt_id(name_id(batch->host), original_ns, batch->id));
    }
    g_auto(FlatMap) stored = receipts_find(cluster, periods, batches);

    for (size_t i = 0; i < batches->len; i++) {
        uint64_t id = ids_at(batches, i);
        if (FLAT_MAP_GET(&stored, (uint32_t)id, (uint32_t)(id >> 32)) != 0) {
            stored_batches_add_receipt(stored_batches, i);
        }
    }
}

static char *wanted_sql(const StoredBatches *stored_batches, const ExpiryCutoffs *cutoffs,
                        const Ids *hosts)
{
    g_autofree char *is_host = among_sql("host", hosts);
    GString *sql = g_string_new(is_host);

    g_string_append(sql, " AND (0");
    for (Level level = LEVEL_BATCH; level < LEVEL_COUNT; level++) {
        TimeRange starts = stored_batches_starts(stored_batches, level, cutoffs);
        g_string_append_printf(sql,
                               " OR level = %d AND period >= %" PRIu64 " AND period < %" PRIu64,
                               level, minute_of(starts.start_ns), minute_of(starts.end_ns));
    }
    return g_string_free(g_string_append_c(sql, ')'), false);
}

static void add_window(Cursor *row, const char *host, StoredBatches *stored_batches)
{
    g_autoptr(GArray) ranges = time_ranges_new();
    StoredWindow window = {host, .ranges = ranges, .is_rolled_up = cursor_u8(row) != 0};

    window.start_ns = read_moment(row);
    window.last_end_ns = read_moment(row);
    window.duration_ns = read_moment(row);
    window.interval_ns = read_moment(row);
    for (Cursor starts = read_array(row), ends = read_array(row); starts.left > 0;) {
        time_ranges_add(ranges, (TimeRange){read_moment(&starts), read_moment(&ends)});
    }
    stored_batches_add_window(stored_batches, &window);
}

// Copies of a window, and roll-ups that lost to another, only say the same times again.
static void add_windows(ClusterStore *store, const Pfleet__ImportCheck *check,
                        StoredBatches *stored_batches)
{
    g_autoptr(Metadata) metadata = metadata_read(store->cluster, 0);
    ExpiryCutoffs cutoffs = metadata_cutoffs(metadata);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autoptr(Ids) hosts = ids_new();

    for (size_t i = 0; i < check->n_batches; i++) {
        uint64_t host = name_id(check->batches[i]->host);
        ids_add(hosts, host);
        g_hash_table_insert(names, g_memdup2(&host, sizeof host), check->batches[i]->host);
    }
    ids_sort(hosts);

    g_autofree char *is_wanted = wanted_sql(stored_batches, &cutoffs, hosts);
    g_autofree char *ranges = reported_ranges_sql(is_wanted, "1");
    g_auto(Rows) rows = cluster_query(
        store->cluster,
        "SELECT host, level != %d OR is_listed, start_ns, last_end_ns, duration_ns, interval_ns, "
        "range_starts, range_ends FROM %s",
        LEVEL_BATCH, ranges);

    while (rows_next(&rows)) {
        uint64_t host = cursor_u64(&rows.row);
        add_window(&rows.row, g_hash_table_lookup(names, &host) ?: "", stored_batches);
    }
}

bool cluster_store_find_stored_batches(Store *base, const Pfleet__ImportCheck *check,
                                       StoredBatches *stored_batches, GError **error)
{
    ClusterStore *store = cluster_store(base);

    if (check->n_batches > 0) {
        add_receipts(store->cluster, check, stored_batches);
        add_windows(store, check, stored_batches);
    }
    return cluster_check(store->cluster, error);
}
