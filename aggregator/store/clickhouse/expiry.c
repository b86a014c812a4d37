#include "aggregator/store/clickhouse/expiry.h"

#include "aggregator/store/clickhouse/schema.h"
#include "aggregator/store/clickhouse/terms.h"

static int64_t due_horizon_ns(int kind, const Retention *retention, int64_t now_ns)
{
    switch (kind) {
    case KIND_RECEIPTS:
        return round_down(now_ns - receipt_life_ns(retention), NS_PER_DAY);
    case KIND_CAPTURES:
        return round_down(now_ns - retention->capture_life_ns, 5 * NS_PER_MINUTE);
    default:
        return round_down(now_ns - retention->life_ns[kind], tiers[kind].step_ns);
    }
}

bool expiry_move_horizons(Cluster *cluster, const Facts *facts, const Retention *retention,
                          int64_t now_ns)
{
    g_autoptr(GString) rows = g_string_new(NULL);

    for (int kind = 0; kind < KIND_COUNT; kind++) {
        int64_t horizon_ns = due_horizon_ns(kind, retention, now_ns);
        if (horizon_ns > facts_horizon_ns(facts, kind)) {
            fact_put(rows,
                     (Fact){FACT_HORIZON, (uint64_t)kind, (uint64_t)horizon_ns,
                            FACT_NUMBERS(now_ns, facts_settled_horizon_ns(facts, kind, now_ns))});
        }
    }
    bool has_moved = rows->len > 0;
    cluster_insert(cluster, "facts", rows);
    return has_moved;
}

// By kind: the shelves that end by this may go.
typedef struct {
    int64_t of[KIND_ROOM];
} Limits;

static void hold(Limits *limits, int kind, int64_t moment_ns)
{
    limits->of[kind] = MIN(limits->of[kind], moment_ns);
}

// Rows stay until they have been rolled up for so long that every reader knows.
static Limits find_limits(const Facts *facts, const Manifest *manifest, const GArray *periods,
                          int64_t now_ns)
{
    Limits limits = {0};

    for (int kind = 0; kind < KIND_COUNT; kind++) {
        limits.of[kind] = facts_settled_horizon_ns(facts, kind, now_ns);
    }
    limits.of[KIND_CAPTURES] -=
        NS_PER_HOUR; // one that has not expired may start on the shelf before
    for (size_t i = 0; i < periods->len; i++) {
        const Period *period = &g_array_index(periods, Period, i);
        if (period->listed == NULL || now_ns - period->listed->changed_ns < GRACE_NS) {
            hold(&limits, TIER_BATCH, shelf_end_ns(period->first_shelf) - 1);
        }
    }
    for (size_t i = 0; i < manifest->entries->len; i++) {
        const Entry *run = manifest_entry(manifest, i);
        if ((run->level == LEVEL_5M || run->level == LEVEL_HOUR) &&
            (run->parent == 0 || now_ns - run->changed_ns < GRACE_NS)) {
            hold(&limits, levels[run->level].tier, run->shelved_ns);
            hold(&limits, kind_of_windows(run->level), run->shelved_ns);
        }
    }
    // The hours' lists are what tells these batches from new ones.
    if (periods->len > 0) {
        hold(&limits, KIND_RECEIPTS, g_array_index(periods, Period, 0).start_ns);
    }
    return limits;
}

static void drop_shelves(Cluster *server, const void *context)
{
    static const char *const tables[] = {"windows", "samples", "receipts"};
    const Limits *limits = context;

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autoptr(Ids) shelves =
            cluster_ids(server,
                        "SELECT DISTINCT toUInt64(partition) FROM system.parts "
                        "WHERE database = currentDatabase() AND table = '%s' AND active",
                        tables[i]);
        for (size_t j = 0; j < shelves->len; j++) {
            uint64_t shelf = ids_at(shelves, j);
            if (shelf_end_ns(shelf) <= limits->of[shelf_kind(shelf)]) {
                cluster_run(server, "ALTER TABLE %s DROP PARTITION %" PRIu64, tables[i], shelf);
            }
        }
    }
}

// Programs and source files are of use only while there are stacks.
static void sweep_names(Cluster *cluster, const Facts *facts, int64_t now_ns)
{
    int64_t captures_ns = facts_settled_horizon_ns(facts, KIND_CAPTURES, now_ns) - NS_PER_HOUR;
    int64_t lasting_ns =
        MAX(MIN(facts_settled_horizon_ns(facts, TIER_YEAR, now_ns), captures_ns), 0);
    int64_t detail_ns = MAX(MIN(facts_settled_horizon_ns(facts, TIER_1H, now_ns), captures_ns), 0);
    g_autofree char *terms =
        g_strdup_printf("day < %" PRId64 " OR sort IN (%d, %d) AND day < %" PRId64,
                        lasting_ns / NS_PER_DAY, TERM_PROGRAM, TERM_SOURCE, detail_ns / NS_PER_DAY);
    g_autofree char *hosts = g_strdup_printf("sort IN (%d, %d) AND rank < %" PRIu64, FACT_HOST,
                                             FACT_RETIRED, recency(lasting_ns, 0));
    g_autofree char *symbols = g_strdup_printf("added_ns < %" PRId64, lasting_ns);

    schema_delete(cluster, "terms", terms);
    schema_delete(cluster, "facts", hosts);
    schema_delete(cluster, "symbols", symbols);
    fact_write(cluster, (Fact){FACT_SWEEP, 0, (uint64_t)now_ns});
}

void expiry_remove_rows(Cluster *cluster, const Facts *facts, const Manifest *manifest,
                        const GArray *periods, int64_t now_ns)
{
    Limits limits = find_limits(facts, manifest, periods, now_ns);

    cluster_on_each_server(cluster, drop_shelves, &limits);
    if (limits.of[TIER_1H] > 0 &&
        (uint64_t)now_ns >= facts_find(facts, FACT_SWEEP, 0)->rank + NS_PER_DAY) {
        sweep_names(cluster, facts, now_ns);
    }
}

static bool has_batches(const GArray *periods, int64_t since_ns, int64_t until_ns)
{
    for (size_t i = 0; i < periods->len; i++) {
        int64_t start_ns = g_array_index(periods, Period, i).start_ns;
        if (start_ns >= since_ns && start_ns < until_ns) {
            return true;
        }
    }
    return false;
}

static bool is_needed(const Entry *entry, const Facts *facts, const GArray *periods, int64_t now_ns)
{
    int64_t end_ns = entry->start_ns + levels[MAX(entry->level, LEVEL_5M)].period_ns;

    if (entry->level == LEVEL_BATCH) {
        return has_batches(periods, entry->start_ns, end_ns);
    }
    return end_ns > facts_settled_horizon_ns(facts, kind_of_windows(entry->level), now_ns) ||
           (entry->level != LEVEL_DAY &&
            (entry->parent == 0 || now_ns - entry->changed_ns < GRACE_NS)) ||
           (entry->level == LEVEL_HOUR && has_batches(periods, entry->start_ns, end_ns));
}

void expiry_prune(Manifest *manifest, const Facts *facts, const GArray *periods, int64_t now_ns)
{
    for (size_t i = manifest->entries->len; i-- > 0;) {
        if (!is_needed(manifest_entry(manifest, i), facts, periods, now_ns)) {
            g_array_remove_index(manifest->entries, i);
        }
    }
}
