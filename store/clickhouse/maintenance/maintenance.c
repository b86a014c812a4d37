// Prepares and applies a cluster's maintenance jobs. The rows of a roll-up mean nothing until the
// manifest names them, so preparing a job can do all the work, and applying it writes the manifest.
#include "store/clickhouse/handle.h"
#include "store/clickhouse/maintenance/expiry.h"
#include "store/clickhouse/maintenance/rollup.h"
#include "store/maintenance/rollup_schedule.h"

#define JOB_TIMEOUT_NS (30 * NS_PER_MINUTE)

// A period is rolled up again at most this often, so that many late batches make one run.
#define QUIET_NS NS_PER_MINUTE

// An aggregator leaves maintenance to another whose claim is younger than this. That only saves
// work: the data stays right if two do it at once.
#define CLAIM_LIFE_NS (15 * NS_PER_MINUTE)
#define CLAIM_RENEWAL_NS NS_PER_MINUTE

typedef struct {
    MaintenanceJob base;
    Manifest manifest; // its rank is that of the one before; no entries if there is no change
    ManifestEntry run;
} ClusterJob;

static bool claim(Cluster *cluster, const Metadata *metadata, int64_t now_ns)
{
    const MetadataRow *last = metadata_find(metadata, METADATA_CLAIM, 0);
    uint64_t identity = cluster_options(cluster)->identity;
    bool is_ours = metadata_row_number(last, 0) == identity;

    if (is_within(is_ours ? CLAIM_RENEWAL_NS : CLAIM_LIFE_NS, now_ns, rank_as_moment(last))) {
        return is_ours;
    }
    metadata_write(cluster,
                   (MetadataRow){METADATA_CLAIM, 0, (uint64_t)now_ns, METADATA_NUMBERS(identity)});
    return true;
}

static ManifestEntry new_run(const ClusterState *state, Level level, int64_t start_ns)
{
    return (ManifestEntry){level, start_ns, random_id(), .changed_ns = state->now_ns};
}

// The fingerprint is from before the run, so a batch that comes meanwhile leaves the period
// unlisted.
static ManifestEntry roll_batches(const ClusterState *state, int64_t start_ns)
{
    Manifest *manifest = state->manifest;
    const BatchPeriod *period = &g_array_index(state->periods, BatchPeriod, 0);

    while (period->start_ns != start_ns) {
        period++;
    }
    g_autoptr(GArray) one =
        g_array_append_vals(g_array_new(false, false, sizeof *period), period, 1);
    g_autofree char *is_unlisted = unlisted_sql(manifest, one);
    ManifestEntry run = new_run(state, LEVEL_5M, period->start_ns);
    ManifestEntry listed = {LEVEL_BATCH, period->start_ns, period->fingerprint,
                            .changed_ns = state->now_ns};

    for (size_t i = manifest->entries->len; i-- > 0;) {
        const ManifestEntry *old = manifest_entry(manifest, i);
        if (old->level == LEVEL_BATCH && old->start_ns == start_ns) {
            g_array_remove_index(manifest->entries, i);
        }
    }
    g_array_append_val(manifest->entries, listed);
    if (rollup_write(state->cluster, state->metadata, &run, is_unlisted)) {
        g_array_append_val(manifest->entries, run);
    }
    return run;
}

static ManifestEntry roll_runs(const ClusterState *state, Level level, int64_t start_ns)
{
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(ManifestEntry));
    ManifestEntry run = new_run(state, level, start_ns);

    for (size_t i = 0; i < state->manifest->entries->len; i++) {
        ManifestEntry *entry = manifest_entry(state->manifest, i);
        if (entry->level + 1 == level && entry->parent == 0 &&
            round_down(entry->start_ns, levels[level].period_ns) == start_ns) {
            entry->parent = run.id;
            entry->changed_ns = state->now_ns;
            g_array_append_vals(sources, entry, 1);
        }
    }
    g_autofree char *is_source = runs_sql(sources);
    rollup_write(state->cluster, state->metadata, &run, is_source);
    g_array_append_val(state->manifest->entries, run);
    return run;
}

// The time of a batch's arrival is not stored, so a period counts as touched by its last run.
static void add_pending(const ClusterState *state, Level level, int64_t moment_ns, GArray *list)
{
    PendingRollup pending = {level, JOB_ROLL, round_down(moment_ns, levels[level + 1].period_ns)};

    for (size_t i = 0; i < state->manifest->entries->len; i++) {
        const ManifestEntry *entry = manifest_entry(state->manifest, i);
        if (MAX(entry->level, LEVEL_5M) == level + 1 && entry->start_ns == pending.start_ns &&
            entry->parent == 0) {
            pending.touched_ns = MAX(pending.touched_ns, entry->changed_ns);
        }
    }
    g_array_append_val(list, pending);
}

// Within each level the newest comes first, because it serves the most queries.
static GArray *list_pending(const ClusterState *state)
{
    GArray *list = g_array_new(false, false, sizeof(PendingRollup));

    for (size_t i = state->periods->len; i-- > 0;) {
        const BatchPeriod *period = &g_array_index(state->periods, BatchPeriod, i);
        if (period->listed == NULL) {
            add_pending(state, LEVEL_BATCH, period->start_ns, list);
        }
    }
    for (Level level = LEVEL_5M; level < LEVEL_DAY; level++) {
        for (size_t i = state->manifest->entries->len; i-- > 0;) {
            const ManifestEntry *entry = manifest_entry(state->manifest, i);
            if (entry->level == level && entry->parent == 0) {
                add_pending(state, level, entry->start_ns, list);
            }
        }
    }
    return list;
}

// The run's level is 0 if none is due.
static ManifestEntry roll_next(const ClusterState *state)
{
    g_autoptr(GArray) list = list_pending(state);
    const PendingRollup *next =
        rollup_schedule_next(&(RollupSchedule){list, state->now_ns, QUIET_NS});

    if (next == NULL) {
        return (ManifestEntry){0};
    }
    return next->level == LEVEL_BATCH ? roll_batches(state, next->start_ns)
                                      : roll_runs(state, next->level + 1, next->start_ns);
}

static bool choose(Cluster *cluster, const Retention *retention, int64_t now_ns, ClusterJob *job)
{
    g_autoptr(Metadata) metadata =
        metadata_read(cluster, METADATA_BIT(METADATA_MANIFEST) | METADATA_BIT(METADATA_CLAIM) |
                                   METADATA_BIT(METADATA_SWEEP) | METADATA_BIT(METADATA_FIRST));

    if (!claim(cluster, metadata, now_ns)) {
        return false;
    }
    if (cluster_expiry_move_cutoffs(cluster, metadata, retention, now_ns)) {
        return true;
    }
    g_auto(Manifest) manifest = manifest_of(metadata);
    g_autoptr(GArray) periods = manifest_periods(cluster, &manifest, 0, END_OF_TIME_NS);
    ClusterState state = {cluster, retention, metadata, &job->manifest, periods, now_ns};

    job->manifest = (Manifest){manifest.rank, g_array_copy(manifest.entries)};
    cluster_expiry_remove(&state);
    job->run = roll_next(&state);
    return job->run.level != 0;
}

bool cluster_store_prepare_job(Store *store, const Retention *retention, int64_t now_ns,
                               MaintenanceJob **job, GError **error)
{
    Cluster *cluster = cluster_store(store)->cluster;
    ClusterJob *chosen = g_new(ClusterJob, 1);
    g_autoptr(MaintenanceJob) base = &chosen->base;

    *chosen = (ClusterJob){{store->engine}};
    cluster_set_timeout(cluster, JOB_TIMEOUT_NS);
    bool has_job = choose(cluster, retention, now_ns, chosen) && cluster_ok(cluster);
    cluster_set_timeout(cluster, CLUSTER_TIMEOUT_NS);
    *job = has_job ? g_steal_pointer(&base) : NULL;
    return cluster_check(cluster, error);
}

// The run is abandoned if another run or a deletion has changed the manifest meanwhile, or if its
// partition may have been dropped.
bool cluster_store_apply_job(Store *base, const MaintenanceJob *any, GError **error)
{
    ClusterStore *store = cluster_store(base);
    const ClusterJob *job = (const ClusterJob *)any;

    if (job->manifest.entries == NULL) {
        return true;
    }
    g_autoptr(Metadata) metadata = metadata_read(store->cluster, METADATA_BIT(METADATA_MANIFEST));
    int kind = levels[job->run.level].tier;

    if (metadata_find(metadata, METADATA_MANIFEST, 0)->rank == job->manifest.rank &&
        partition_end_ns(partition_of(kind, job->run.partition_ns)) >
            metadata_cutoff_ns(metadata, kind)) {
        manifest_write(store->cluster, &job->manifest, job->manifest.rank);
    }
    return cluster_store_check_write(store, error);
}

void cluster_job_free(MaintenanceJob *job)
{
    manifest_clear(&((ClusterJob *)job)->manifest);
    g_free(job);
}
