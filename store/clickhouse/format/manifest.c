#include "store/clickhouse/format/manifest.h"

enum {
    RANDOM_BITS = 24, // so many low bits of a rank are random, so that no two are equal
    ENTRY_NUMBERS = sizeof(ManifestEntry) / sizeof(uint64_t),
};

Manifest manifest_of(const Metadata *metadata)
{
    const MetadataRow *fact = metadata_find(metadata, METADATA_MANIFEST, 0);
    GArray *entries = g_array_new(false, false, sizeof(ManifestEntry));

    g_array_append_vals(entries, fact->numbers, fact->count / ENTRY_NUMBERS);
    // A damaged row must not lead past the table of levels, or make a sum of times overflow.
    for (size_t i = 0; i < entries->len; i++) {
        ManifestEntry *entry = &g_array_index(entries, ManifestEntry, i);
        entry->level = MIN(entry->level, LEVEL_DAY);
        entry->start_ns = round_down(entry->start_ns, 1);
        entry->partition_ns = round_down(entry->partition_ns, 1);
        entry->changed_ns = round_down(entry->changed_ns, 1);
    }
    return (Manifest){fact->rank, entries};
}

void manifest_clear(Manifest *manifest)
{
    g_clear_pointer(&manifest->entries, g_array_unref);
}

void manifest_write(Cluster *cluster, const Manifest *manifest, uint64_t rank_before)
{
    uint64_t rank = ((rank_before >> RANDOM_BITS) + 1) << RANDOM_BITS |
                    (uint64_t)g_random_int_range(0, 1 << RANDOM_BITS);

    metadata_write(cluster, (MetadataRow){METADATA_MANIFEST, 0, rank,
                                          (const uint64_t *)manifest->entries->data,
                                          manifest->entries->len * ENTRY_NUMBERS});
}

GArray *manifest_periods(Cluster *cluster, const Manifest *manifest, int64_t since_ns,
                         int64_t until_ns)
{
    GArray *periods = g_array_new(false, false, sizeof(BatchPeriod));
    g_auto(Rows) rows = cluster_query(
        cluster,
        "SELECT intDiv(period, 5) * 300000000000 AS period_ns, sum(window_id), min(shelf) "
        "FROM windows@ WHERE level = %d AND period >= %" PRIu64 " AND period < %" PRIu64
        " GROUP BY period_ns ORDER BY period_ns",
        LEVEL_BATCH, minute_of(since_ns), minute_of(until_ns));

    while (rows_next(&rows)) {
        BatchPeriod period = {.start_ns = read_moment(&rows.row)};
        period.fingerprint = cursor_u64(&rows.row);
        period.first_partition = cursor_u64(&rows.row);
        g_array_append_val(periods, period);
    }
    for (size_t i = 0; i < manifest->entries->len; i++) {
        const ManifestEntry *entry = manifest_entry(manifest, i);
        unsigned index = 0;
        if (entry->level == LEVEL_BATCH &&
            g_array_binary_search(periods, &entry->start_ns, ids_compare, &index) &&
            g_array_index(periods, BatchPeriod, index).fingerprint == entry->id) {
            g_array_index(periods, BatchPeriod, index).listed = entry;
        }
    }
    return periods;
}

// The ids alone would select the runs, but the level and the period let the server use its index.
char *runs_sql(const GArray *runs)
{
    GString *sql = g_string_new("(0");

    for (Level level = LEVEL_5M; level < LEVEL_COUNT; level++) {
        g_autoptr(Ids) ids = ids_new();
        g_autoptr(Ids) periods = ids_new();
        for (size_t i = 0; i < runs->len; i++) {
            const ManifestEntry *run = &g_array_index(runs, ManifestEntry, i);
            if (run->level == level) {
                ids_add(ids, run->id);
                ids_add(periods, minute_of(run->start_ns));
            }
        }
        if (ids->len > 0) {
            g_autofree char *is_run = among_sql("run", ids);
            g_autofree char *is_period = among_sql("period", periods);
            g_string_append_printf(sql, " OR level = %d AND %s AND %s", level, is_period, is_run);
        }
    }
    return g_string_free(g_string_append(sql, ")"), false);
}

// The windows of an hour, and of five minutes, list their batches.
static bool may_list(const ManifestEntry *run, const GArray *periods)
{
    bool has_lists = run->level == LEVEL_HOUR || (run->level == LEVEL_5M && run->parent == 0);

    for (size_t i = 0; i < periods->len && has_lists; i++) {
        int64_t start_ns = g_array_index(periods, BatchPeriod, i).start_ns;
        if (round_down(start_ns, levels[run->level].period_ns) == run->start_ns) {
            return true;
        }
    }
    return false;
}

char *unlisted_sql(const Manifest *manifest, const GArray *periods)
{
    g_autoptr(Ids) minutes = ids_new();
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(ManifestEntry));

    for (size_t i = 0; i < periods->len * 5; i++) {
        ids_add(minutes, minute_of(g_array_index(periods, BatchPeriod, i / 5).start_ns) + i % 5);
    }
    for (size_t i = 0; i < manifest->entries->len; i++) {
        if (may_list(manifest_entry(manifest, i), periods)) {
            g_array_append_vals(runs, manifest_entry(manifest, i), 1);
        }
    }
    g_autofree char *is_period = among_sql("period", minutes);
    g_autofree char *is_run = runs_sql(runs);
    if (runs->len == 0) {
        return g_strdup_printf("level = %d AND %s", LEVEL_BATCH, is_period);
    }
    return g_strdup_printf("level = %d AND %s AND batch GLOBAL NOT IN "
                           "(SELECT arrayJoin(batch_ids) FROM windows@ WHERE %s)",
                           LEVEL_BATCH, is_period, is_run);
}

static void add_runs(const Manifest *manifest, Stretch stretch, GArray *runs)
{
    for (size_t i = 0; i < manifest->entries->len; i++) {
        const ManifestEntry *run = manifest_entry(manifest, i);
        bool counts =
            run->level == stretch.level || (run->level < stretch.level && run->parent == 0);
        if (counts && run->level != LEVEL_BATCH && run->start_ns >= stretch.since_ns &&
            run->start_ns < stretch.until_ns) {
            g_array_append_vals(runs, run, 1);
        }
    }
}

static void add_unlisted(Cluster *cluster, const Manifest *manifest, Stretch rolled, GString *sql)
{
    g_autoptr(GArray) periods =
        manifest_periods(cluster, manifest, rolled.since_ns, rolled.until_ns);

    for (size_t i = periods->len; i-- > 0;) {
        if (g_array_index(periods, BatchPeriod, i).listed != NULL) {
            g_array_remove_index(periods, i);
        }
    }
    if (periods->len > 0) {
        g_autofree char *is_unlisted = unlisted_sql(manifest, periods);
        g_string_append_printf(sql, " OR %s", is_unlisted);
    }
}

char *manifest_plan_sql(Cluster *cluster, const Manifest *manifest, const Plan *plan)
{
    g_autoptr(GArray) stretches = plan_stretches(plan);
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(ManifestEntry));
    GString *sql = g_string_new("(");
    Stretch rolled = {.since_ns = END_OF_TIME_NS}; // the stretches of roll-ups adjoin each other

    for (size_t i = 0; i < stretches->len; i++) {
        Stretch stretch = g_array_index(stretches, Stretch, i);
        if (stretch.level == LEVEL_BATCH || stretch.level == LEVEL_CAPTURE) {
            g_autofree char *is_during = during_sql(stretch.since_ns, stretch.until_ns);
            g_string_append_printf(sql, "level = %d AND %s OR ", stretch.level, is_during);
        } else {
            add_runs(manifest, stretch, runs);
            rolled.since_ns = MIN(rolled.since_ns, stretch.since_ns);
            rolled.until_ns = stretch.until_ns;
        }
    }
    g_autofree char *is_run = runs_sql(runs);
    g_string_append(sql, is_run);
    if (rolled.until_ns > 0) {
        add_unlisted(cluster, manifest, rolled, sql);
    }
    return g_string_free(g_string_append(sql, ")"), false);
}
