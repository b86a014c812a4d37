// Chooses the next job. Preparing it does the work; applying it writes the manifest.
#include "store/clickhouse/handle.h"
#include "store/clickhouse/maintenance/expiry.h"
#include "store/clickhouse/maintenance/rollup.h"
#include "store/clickhouse/write/ingest.h"

#define JOB_PATIENCE_NS (30 * NS_PER_MINUTE)

// A period is rolled up so long after its end, and again so long after the last time.
#define SETTLING_NS (15 * NS_PER_SECOND)
#define REPEAT_NS NS_PER_MINUTE

// Aggregators leave the maintenance to one that has claimed it this lately. That only saves work.
#define CLAIM_LIFE_NS (15 * NS_PER_MINUTE)
#define CLAIM_RENEWAL_NS NS_PER_MINUTE

typedef struct {
    MaintenanceJob base;
    Manifest manifest; // its rank is that of the one before; no entries if there is no change
    Entry run;
} ClusterJob;

typedef struct {
    Cluster *cluster;
    const Metadata *metadata;
    Manifest *manifest;
    const GArray *periods;
    int64_t now_ns;
} Outlook;

static bool claim(Cluster *cluster, const Metadata *metadata, int64_t now_ns)
{
    const MetadataRow *last = metadata_find(metadata, METADATA_CLAIM, 0);
    uint64_t identity = cluster_options(cluster)->identity;
    bool is_ours = metadata_row_number(last, 0) == identity;

    if (is_within(is_ours ? CLAIM_RENEWAL_NS : CLAIM_LIFE_NS, now_ns,
                  round_down((int64_t)last->rank, 1))) {
        return is_ours;
    }
    metadata_write(cluster,
                   (MetadataRow){METADATA_CLAIM, 0, (uint64_t)now_ns, METADATA_NUMBERS(identity)});
    return true;
}

static bool is_in(const Entry *entry, Level level, int64_t start_ns)
{
    return round_down(entry->start_ns, levels[level].period_ns) == start_ns;
}

// While late batches keep coming, this makes one run of many.
static bool is_due(const Outlook *outlook, Level level, int64_t start_ns)
{
    for (size_t i = 0; i < outlook->manifest->entries->len; i++) {
        const Entry *entry = manifest_entry(outlook->manifest, i);
        if (MAX(entry->level, LEVEL_5M) == level && entry->start_ns == start_ns &&
            entry->parent == 0 && is_within(REPEAT_NS, outlook->now_ns, entry->changed_ns)) {
            return false;
        }
    }
    return outlook->now_ns >= start_ns + levels[level].period_ns + SETTLING_NS;
}

static Entry new_run(const Outlook *outlook, Level level, int64_t start_ns)
{
    return (Entry){level, start_ns, random_id(), .changed_ns = outlook->now_ns};
}

// The print is from before the run, so a batch that comes meanwhile leaves the period unlisted.
static Entry roll_batches(const Outlook *outlook, const Period *period)
{
    Manifest *manifest = outlook->manifest;
    g_autoptr(GArray) one =
        g_array_append_vals(g_array_new(false, false, sizeof *period), period, 1);
    g_autofree char *is_unlisted = unlisted_sql(manifest, one);
    Entry run = new_run(outlook, LEVEL_5M, period->start_ns);
    Entry listed = {LEVEL_BATCH, period->start_ns, period->print, .changed_ns = outlook->now_ns};

    manifest_unlist(manifest, period->start_ns);
    g_array_append_val(manifest->entries, listed);
    if (rollup_write(outlook->cluster, outlook->metadata, &run, is_unlisted)) {
        g_array_append_val(manifest->entries, run);
    }
    return run;
}

static Entry roll_runs(const Outlook *outlook, Level level, int64_t start_ns)
{
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(Entry));
    Entry run = new_run(outlook, level, start_ns);

    for (size_t i = 0; i < outlook->manifest->entries->len; i++) {
        Entry *entry = manifest_entry(outlook->manifest, i);
        if (entry->level + 1 == level && entry->parent == 0 && is_in(entry, level, start_ns)) {
            entry->parent = run.id;
            entry->changed_ns = outlook->now_ns;
            g_array_append_vals(sources, entry, 1);
        }
    }
    g_autofree char *is_source = runs_sql(sources);
    rollup_write(outlook->cluster, outlook->metadata, &run, is_source);
    g_array_append_val(outlook->manifest->entries, run);
    return run;
}

// The finest and newest comes first: it serves the most queries. Its level is 0 if none is due.
static Entry roll_something(const Outlook *outlook)
{
    for (size_t i = outlook->periods->len; i-- > 0;) {
        const Period *period = &g_array_index(outlook->periods, Period, i);
        if (period->listed == NULL && is_due(outlook, LEVEL_5M, period->start_ns)) {
            return roll_batches(outlook, period);
        }
    }
    for (Level level = LEVEL_HOUR; level < LEVEL_COUNT; level++) {
        for (size_t i = outlook->manifest->entries->len; i-- > 0;) {
            const Entry *entry = manifest_entry(outlook->manifest, i);
            int64_t start_ns = round_down(entry->start_ns, levels[level].period_ns);
            if (entry->level + 1 == level && entry->parent == 0 &&
                is_due(outlook, level, start_ns)) {
                return roll_runs(outlook, level, start_ns);
            }
        }
    }
    return (Entry){0};
}

static bool choose(Cluster *cluster, const Retention *retention, int64_t now_ns, ClusterJob *job)
{
    g_autoptr(Metadata) metadata =
        metadata_read(cluster, METADATA_BIT(METADATA_MANIFEST) | METADATA_BIT(METADATA_CLAIM) |
                                   METADATA_BIT(METADATA_SWEEP));

    if (!claim(cluster, metadata, now_ns)) {
        return false;
    }
    if (expiry_move_cutoffs(cluster, metadata, retention, now_ns)) {
        return true;
    }
    g_auto(Manifest) manifest = manifest_of(metadata);
    g_autoptr(GArray) periods = manifest_periods(cluster, &manifest, 0, END_OF_TIME_NS);

    expiry_remove_rows(cluster, metadata, retention, &manifest, periods, now_ns);
    job->manifest = (Manifest){manifest.rank, g_array_copy(manifest.entries)};
    expiry_prune(&job->manifest, metadata, periods, now_ns);
    job->run = roll_something(&(Outlook){cluster, metadata, &job->manifest, periods, now_ns});
    return job->run.level != 0;
}

bool cluster_store_prepare_job(Store *store, const Retention *retention, int64_t now_ns,
                               MaintenanceJob **job, GError **error)
{
    Cluster *cluster = cluster_store(store)->cluster;
    ClusterJob *chosen = g_new(ClusterJob, 1);
    g_autoptr(MaintenanceJob) base = &chosen->base;

    *chosen = (ClusterJob){{store->engine}};
    cluster_set_patience(cluster, JOB_PATIENCE_NS);
    bool has_job = choose(cluster, retention, now_ns, chosen) && cluster_ok(cluster);
    cluster_set_patience(cluster, PATIENCE_NS);
    *job = has_job ? g_steal_pointer(&base) : NULL;
    return cluster_check(cluster, error);
}

// The run is dropped if another has been made or a deletion done meanwhile, or if its partition may
// have been.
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
        partition_end_ns(partition_of(kind, job->run.shelved_ns)) >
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
