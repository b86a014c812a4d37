// Chooses the next chore. Preparing it does the work; applying it writes the manifest.
#include "store/clickhouse/handle.h"
#include "store/clickhouse/maintenance/expiry.h"
#include "store/clickhouse/maintenance/rollup.h"

#define CHORE_PATIENCE_NS (30 * NS_PER_MINUTE)

// A period is rolled up so long after its end, and again so long after the last time.
#define SETTLING_NS (15 * NS_PER_SECOND)
#define REPEAT_NS NS_PER_MINUTE

// Aggregators leave the upkeep to one that has claimed it this lately. That only saves work.
#define CLAIM_LIFE_NS (15 * NS_PER_MINUTE)
#define CLAIM_RENEWAL_NS NS_PER_MINUTE

typedef struct {
    Chore base;
    Manifest manifest; // its rank is that of the one before; no entries if there is no change
    Entry run;
} ClusterChore;

typedef struct {
    Cluster *cluster;
    const Facts *facts;
    Manifest *manifest;
    const GArray *periods;
    int64_t now_ns;
} Outlook;

static bool claim(Cluster *cluster, const Facts *facts, int64_t now_ns)
{
    const Fact *last = facts_find(facts, FACT_CLAIM, 0);
    uint64_t identity = cluster_options(cluster)->identity;
    bool is_ours = fact_number(last, 0) == identity;

    if (is_within(is_ours ? CLAIM_RENEWAL_NS : CLAIM_LIFE_NS, now_ns,
                  round_down((int64_t)last->rank, 1))) {
        return is_ours;
    }
    fact_write(cluster, (Fact){FACT_CLAIM, 0, (uint64_t)now_ns, FACT_NUMBERS(identity)});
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
    if (rollup_write(outlook->cluster, outlook->facts, &run, is_unlisted)) {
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
    rollup_write(outlook->cluster, outlook->facts, &run, is_source);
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

static bool choose(Cluster *cluster, const Retention *retention, int64_t now_ns,
                   ClusterChore *chore)
{
    g_autoptr(Facts) facts =
        facts_read(cluster, FACT_BIT(FACT_MANIFEST) | FACT_BIT(FACT_CLAIM) | FACT_BIT(FACT_SWEEP));

    if (!claim(cluster, facts, now_ns)) {
        return false;
    }
    if (expiry_move_horizons(cluster, facts, retention, now_ns)) {
        return true;
    }
    g_auto(Manifest) manifest = manifest_of(facts);
    g_autoptr(GArray) periods = manifest_periods(cluster, &manifest, 0, END_OF_TIME_NS);

    expiry_remove_rows(cluster, facts, retention, &manifest, periods, now_ns);
    chore->manifest = (Manifest){manifest.rank, g_array_copy(manifest.entries)};
    expiry_prune(&chore->manifest, facts, periods, now_ns);
    chore->run = roll_something(&(Outlook){cluster, facts, &chore->manifest, periods, now_ns});
    return chore->run.level != 0;
}

bool cluster_store_prepare_chore(Store *store, const Retention *retention, int64_t now_ns,
                                 Chore **chore, GError **error)
{
    Cluster *cluster = cluster_store(store)->cluster;
    ClusterChore *chosen = g_new(ClusterChore, 1);
    g_autoptr(Chore) base = &chosen->base;

    *chosen = (ClusterChore){{store->engine}};
    cluster_set_patience(cluster, CHORE_PATIENCE_NS);
    bool has_chore = choose(cluster, retention, now_ns, chosen) && cluster_ok(cluster);
    cluster_set_patience(cluster, PATIENCE_NS);
    *chore = has_chore ? g_steal_pointer(&base) : NULL;
    return cluster_check(cluster, error);
}

// The run is dropped if another has been made or a deletion done meanwhile, or if its shelf may
// have been.
bool cluster_store_apply_chore(Store *base, const Chore *any, GError **error)
{
    ClusterStore *store = cluster_store(base);
    const ClusterChore *chore = (const ClusterChore *)any;

    if (chore->manifest.entries == NULL) {
        return true;
    }
    g_autoptr(Facts) facts = facts_read(store->cluster, FACT_BIT(FACT_MANIFEST));
    int kind = levels[chore->run.level].tier;

    if (facts_find(facts, FACT_MANIFEST, 0)->rank == chore->manifest.rank &&
        shelf_end_ns(shelf_of(kind, chore->run.shelved_ns)) > facts_horizon_ns(facts, kind)) {
        manifest_write(store->cluster, &chore->manifest, chore->manifest.rank);
    }
    return cluster_store_check_write(store, error);
}

void cluster_chore_free(Chore *chore)
{
    manifest_clear(&((ClusterChore *)chore)->manifest);
    g_free(chore);
}
