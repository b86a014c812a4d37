#include "store/clickhouse/maintenance/expiry.h"

#include "store/clickhouse/format/dictionary.h"
#include "store/clickhouse/format/schema.h"
#include "store/maintenance/expiry.h"

typedef struct {
    Cluster *cluster;
    const Retention *retention;
    int64_t first_ns; // the starts of the earliest and the latest batch that there have been
    int64_t last_ns;
} StoredSpan;

// Searching all windows every few seconds would cost too much, so any time between the first and
// the last batch is taken to have data.
static int64_t find_newest(const void *context, int kind, int64_t before_ns)
{
    const StoredSpan *span = context;

    if (kind == KIND_CAPTURES) {
        uint64_t start_ns = cluster_number(
            span->cluster,
            "SELECT max(start_ns) FROM windows@ WHERE level = %d AND start_ns < %" PRId64,
            LEVEL_CAPTURE, before_ns);
        return (int64_t)start_ns ?: END_OF_TIME_NS;
    }
    // Receipts go by whole days, together with the hours' windows. Counting from the last batch
    // keeps their cutoff from overtaking an import of old data.
    if (kind == KIND_RECEIPTS) {
        int64_t end_ns = MIN(before_ns, span->last_ns - receipt_life_ns(span->retention));
        return round_down(end_ns, NS_PER_DAY) - 1;
    }
    return span->first_ns < before_ns ? MIN(span->last_ns, before_ns - 1) : END_OF_TIME_NS;
}

bool cluster_expiry_move_cutoffs(Cluster *cluster, const Metadata *metadata,
                                 const Retention *retention, int64_t now_ns)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    uint64_t last_ns = cluster_number(
        cluster, "SELECT intDiv(max(rank), 2) FROM facts@ WHERE sort = %d", METADATA_HOST);
    StoredSpan span = {cluster, retention, metadata_first_start_ns(metadata),
                       (int64_t)MIN(last_ns, END_OF_TIME_NS)};
    ExpiryInput input = {retention, now_ns, find_newest, &span};

    for (int kind = 0; kind < KIND_COUNT; kind++) {
        int64_t cutoff_ns = expiry_by_age(&input, kind).cutoff_ns;
        int64_t settled_ns = metadata_settled_cutoff_ns(metadata, kind, now_ns);
        if (cutoff_ns > metadata_cutoff_ns(metadata, kind)) {
            metadata_put(rows, (MetadataRow){METADATA_CUTOFF, (uint64_t)kind, (uint64_t)cutoff_ns,
                                             METADATA_NUMBERS(now_ns, settled_ns)});
        }
    }
    bool has_moved = rows->len > 0;
    cluster_insert(cluster, "facts", rows);
    return has_moved;
}

// By kind: the partitions that end by this may go.
typedef struct {
    int64_t of[KIND_ROOM];
} DropLimits;

static void hold(DropLimits *limits, int kind, int64_t moment_ns)
{
    limits->of[kind] = MIN(limits->of[kind], moment_ns);
}

static int64_t settled_cutoff_ns(const ClusterState *state, int kind)
{
    return metadata_settled_cutoff_ns(state->metadata, kind, state->now_ns);
}

// A capture expires whole, so its first rows stay until its last batch has expired. The extra hour
// is for the queries that are still reading it.
static int64_t captures_limit_ns(const ClusterState *state)
{
    uint64_t rank = cluster_number(
        state->cluster,
        "SELECT toUInt64(max(%" PRId64 " - since_ns)) FROM (SELECT toInt64(min(start_ns)) AS "
        "since_ns FROM windows@ WHERE level = %d GROUP BY run HAVING max(start_ns) >= %" PRId64 ")",
        END_OF_TIME_NS, LEVEL_CAPTURE, settled_cutoff_ns(state, KIND_CAPTURES));

    return MIN(earliness((int64_t)rank),
               state->now_ns - state->retention->capture_life_ns - NS_PER_HOUR);
}

// Whether the run is not rolled up yet, or so recently that some query may still read it.
static bool awaits_parent(const ManifestEntry *run, int64_t now_ns)
{
    return run->level != LEVEL_DAY &&
           (run->parent == 0 || is_within(GRACE_NS, now_ns, run->changed_ns));
}

// Rows stay until they have been rolled up for long enough that every reader knows of the roll-up.
static DropLimits find_limits(const ClusterState *state)
{
    const GArray *periods = state->periods;
    DropLimits limits = {0};

    for (int kind = 0; kind < KIND_COUNT; kind++) {
        limits.of[kind] =
            kind == KIND_CAPTURES ? captures_limit_ns(state) : settled_cutoff_ns(state, kind);
    }
    for (size_t i = 0; i < periods->len; i++) {
        const BatchPeriod *period = &g_array_index(periods, BatchPeriod, i);
        if (period->listed == NULL ||
            is_within(GRACE_NS, state->now_ns, period->listed->changed_ns)) {
            hold(&limits, TIER_BATCH, partition_end_ns(period->first_partition) - 1);
        }
    }
    for (size_t i = 0; i < state->manifest->entries->len; i++) {
        const ManifestEntry *run = manifest_entry(state->manifest, i);
        if (run->level != LEVEL_BATCH && awaits_parent(run, state->now_ns)) {
            hold(&limits, levels[run->level].tier, run->partition_ns);
            hold(&limits, kind_of_windows(run->level), run->partition_ns);
        }
    }
    // The hours' windows, which expire with the receipts, list which of these batches are rolled
    // up.
    if (periods->len > 0) {
        hold(&limits, KIND_RECEIPTS, g_array_index(periods, BatchPeriod, 0).start_ns);
    }
    return limits;
}

static void drop_partitions(Cluster *server, const void *context)
{
    static const char *const tables[] = {"windows", "reported", "samples", "receipts"};
    const DropLimits *limits = context;

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autoptr(Ids) partitions =
            cluster_ids(server,
                        "SELECT DISTINCT toUInt64(partition) FROM system.parts "
                        "WHERE database = currentDatabase() AND table = '%s' AND active",
                        tables[i]);
        for (size_t j = 0; j < partitions->len; j++) {
            uint64_t partition = ids_at(partitions, j);
            if (partition_end_ns(partition) <= limits->of[partition_kind(partition)]) {
                cluster_run(server, "ALTER TABLE %s DROP PARTITION %" PRIu64, tables[i], partition);
            }
        }
    }
}

// Programs and source files are of use only while there are stacks. Deleting rows rewrites parts,
// so it is done once a day.
static void sweep_names(const ClusterState *state, const DropLimits *limits)
{
    int64_t captures_ns = round_down(limits->of[KIND_CAPTURES], NS_PER_DAY);
    int64_t lasting_ns = MIN(settled_cutoff_ns(state, TIER_YEAR), captures_ns);
    int64_t detail_ns = MIN(settled_cutoff_ns(state, TIER_1H), captures_ns);
    uint64_t rank = (uint64_t)(lasting_ns / NS_PER_DAY + detail_ns / NS_PER_DAY);

    if (rank <= metadata_find(state->metadata, METADATA_SWEEP, 0)->rank) {
        return;
    }
    g_autofree char *dictionary = g_strdup_printf(
        "day < %" PRId64 " OR sort IN (%d, %d) AND day < %" PRId64, lasting_ns / NS_PER_DAY,
        ENTRY_PROGRAM, ENTRY_SOURCE, detail_ns / NS_PER_DAY);
    g_autofree char *hosts = g_strdup_printf("sort IN (%d, %d) AND rank < %" PRIu64, METADATA_HOST,
                                             METADATA_RETIRED, recency(lasting_ns, 0));
    g_autofree char *symbols = g_strdup_printf("added_ns < %" PRId64, lasting_ns);

    schema_delete(state->cluster, "terms", dictionary);
    schema_delete(state->cluster, "facts", hosts);
    schema_delete(state->cluster, "symbols", symbols);
    metadata_write(state->cluster, (MetadataRow){METADATA_SWEEP, 0, rank});
}

static bool has_batches(const GArray *periods, int64_t since_ns, int64_t until_ns)
{
    for (size_t i = 0; i < periods->len; i++) {
        int64_t start_ns = g_array_index(periods, BatchPeriod, i).start_ns;
        if (start_ns >= since_ns && start_ns < until_ns) {
            return true;
        }
    }
    return false;
}

// A run that has expired stays in the manifest while it is the only copy of its data. An hour's run
// also stays while any of its batches are stored, because its list keeps them from counting twice.
static bool is_needed(const ClusterState *state, const ManifestEntry *entry)
{
    int64_t end_ns = entry->start_ns + levels[MAX(entry->level, LEVEL_5M)].period_ns;

    if (entry->level == LEVEL_BATCH) {
        return has_batches(state->periods, entry->start_ns, end_ns);
    }
    return end_ns > settled_cutoff_ns(state, kind_of_windows(entry->level)) ||
           awaits_parent(entry, state->now_ns) ||
           (entry->level == LEVEL_HOUR && has_batches(state->periods, entry->start_ns, end_ns));
}

void cluster_expiry_remove(const ClusterState *state)
{
    DropLimits limits = find_limits(state);

    cluster_on_each_server(state->cluster, drop_partitions, &limits);
    sweep_names(state, &limits);
    for (size_t i = state->manifest->entries->len; i-- > 0;) {
        if (!is_needed(state, manifest_entry(state->manifest, i))) {
            g_array_remove_index(state->manifest->entries, i);
        }
    }
}
