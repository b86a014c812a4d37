#include "store/clickhouse/read/snapshot.h"

#include "base/clock.h"
#include "base/error.h"
#include "store/clickhouse/format/schema.h"
#include "store/clickhouse/read/classes.h"

#define METADATA_OF_SNAPSHOT                                                                       \
    (METADATA_BIT(METADATA_MANIFEST) | METADATA_BIT(METADATA_HOST) |                               \
     METADATA_BIT(METADATA_RETIRED) | METADATA_BIT(METADATA_DROPS) |                               \
     METADATA_BIT(METADATA_SYMBOLS))

char *snapshot_keep(ClusterSnapshot *snapshot, char *text)
{
    char *copy = arena_strdup(snapshot->arena, text);

    g_free(text);
    return copy;
}

char *snapshot_new_table(ClusterSnapshot *snapshot)
{
    char *name = SNAPSHOT_SQL(snapshot, "slice_%" PRIu64, ++snapshot->store->table_serial);

    g_ptr_array_add(snapshot->tables, name);
    return name;
}

static Plan make_plan(ClusterSnapshot *snapshot, const Grouping *grouping)
{
    Filter *filter = &snapshot->filter;
    Plan asked = {filter->since_ns, filter->until_ns, grouping->bucket_ns,
                  detail_needed(filter, grouping)};
    bool has_twins = grouping_has_callers(grouping) && asked.detail == DETAIL_FUNCTIONS &&
                     overlay_has_twins(snapshot->overlay);

    if (filter->capture != NULL) {
        asked.capture = name_id(filter->capture);
    } else {
        asked.cutoffs = metadata_cutoffs(snapshot->metadata);
    }
    // Only stacks tell what twins weigh together with their callees.
    if (has_twins && filter->since_ns >= asked.cutoffs.of[TIER_1H]) {
        asked.detail = DETAIL_STACKS;
    }
    Plan plan = plan_settle(asked);

    plan_explain(&plan, &asked, snapshot->base.coverage.caveats);
    if (has_twins && plan.detail != DETAIL_STACKS) {
        g_ptr_array_add(snapshot->base.coverage.caveats,
                        g_strdup("functions that `symbols add` gave one name may have fewer "
                                 "children than shown: the range's first stacks have expired"));
    }
    if (plan.since_ns >= plan.until_ns && asked.since_ns < asked.until_ns) {
        g_autofree char *cause = plan_explain_nothing(&plan);
        error_set(cluster_failure(snapshot->cluster), ERROR_NO_DATA, "%s", cause);
    }
    return plan;
}

// The hosts are for the index. `*in_hosts` is a condition on them alone.
static char *select_host_infos(ClusterSnapshot *snapshot, char **in_hosts)
{
    g_autoptr(Ids) host_infos = ids_new();
    g_autoptr(Ids) hosts = ids_new();

    if ((keys_of_filter(&snapshot->filter) & HOST_INFO_KEYS) == 0) {
        return *in_hosts = "1";
    }
    g_autoptr(Ids) all = cluster_dictionary_list(
        snapshot->dictionary, ENTRY_HOST_INFO, snapshot->plan.since_ns - 2 * SNAPSHOT_LOOKBACK_NS);
    for (size_t i = 0; i < all->len; i++) {
        HostInfo host_info = cluster_dictionary_host_info(snapshot->dictionary, ids_at(all, i));
        if (filter_keeps_host_info(&snapshot->filter, &host_info)) {
            ids_add(host_infos, ids_at(all, i));
            ids_add(hosts, name_id(host_info.host));
        }
    }
    *in_hosts = snapshot_keep(snapshot, among_sql("host", hosts));
    return SNAPSHOT_SQL(snapshot, "%s AND %s", *in_hosts,
                        snapshot_keep(snapshot, among_sql("origin", host_infos)));
}

char *snapshot_plan_sql(ClusterSnapshot *snapshot, const Plan *plan)
{
    g_autoptr(GArray) stretches = plan_stretches(plan);
    g_autofree char *in_plan = stretches_sql(snapshot->cluster, &snapshot->manifest, stretches);

    if (plan->capture != 0) {
        return SNAPSHOT_SQL(snapshot, "%s AND %s AND run = %" PRIu64, in_plan,
                            snapshot->is_selected, plan->capture);
    }
    return SNAPSHOT_SQL(snapshot, "%s AND %s", in_plan, snapshot->is_selected);
}

static void list_windows(ClusterSnapshot *snapshot)
{
    cluster_run(
        snapshot->cluster,
        "CREATE TEMPORARY TABLE %s ENGINE = Memory AS "
        "SELECT copy.1 AS window_id, copy.2 AS level, copy.3 AS period, copy.4 AS origin, "
        "copy.5 AS start_ns FROM (SELECT any((window_id, toUInt8(level), toUInt32(period), origin, "
        "start_ns)) AS copy FROM windows@ WHERE %s GROUP BY batch)",
        snapshot->table, snapshot_plan_sql(snapshot, &snapshot->plan));
}

static int tier_of_samples(const Plan *plan, Level level)
{
    if (level == LEVEL_CAPTURE) {
        return TIER_CAPTURED;
    }
    return plan->detail >= DETAIL_STACKS ? levels[level].stacks_tier : levels[level].tier;
}

static void narrow_to_periods(ClusterSnapshot *snapshot, const char *in_hosts)
{
    g_autoptr(GString) windows = g_string_new("(0");
    g_autoptr(GString) samples = g_string_new("(0");
    g_auto(Rows) rows = cluster_query(
        snapshot->cluster, "SELECT level, groupUniqArray(toUInt64(period)) FROM %s GROUP BY level",
        snapshot->table);

    while (rows_next(&rows)) {
        Level level = (Level)(cursor_u8(&rows.row) % (LEVEL_CAPTURE + 1));
        g_autoptr(Ids) periods = ids_new();
        for (Cursor list = read_array(&rows.row); list.left > 0;) {
            ids_add(periods, cursor_u64(&list));
        }
        g_autofree char *is_period = listed_sql("period", periods);
        g_string_append_printf(windows, " OR level = %d AND %s", level, is_period);
        g_string_append_printf(samples, " OR tier = %d AND %s",
                               tier_of_samples(&snapshot->plan, level), is_period);
    }
    snapshot->in_windows = SNAPSHOT_SQL(snapshot, "%s) AND %s", windows->str, in_hosts);
    snapshot->in_samples = SNAPSHOT_SQL(snapshot, "%s) AND %s", samples->str, in_hosts);
}

Snapshot *cluster_snapshot_open(Store *base, const Filter *filter, const Grouping *grouping,
                                GError **error)
{
    ClusterStore *store = cluster_store(base);
    ClusterSnapshot *snapshot = g_new(ClusterSnapshot, 1);
    g_autoptr(Snapshot) opened = &snapshot->base;
    char *in_hosts = NULL;

    *snapshot = (ClusterSnapshot){snapshot_empty(base->engine),
                                  store,
                                  store->cluster,
                                  store->dictionary,
                                  *filter,
                                  arena_new()};
    store->open_snapshots++;
    snapshot->outer_filter = cluster_heed(snapshot->cluster, &snapshot->filter);
    snapshot->metadata = metadata_read(snapshot->cluster, METADATA_OF_SNAPSHOT);
    snapshot->manifest = manifest_of(snapshot->metadata);
    snapshot->overlay = overlay_new(snapshot->cluster, snapshot->dictionary, snapshot->metadata);
    snapshot->plan = make_plan(snapshot, grouping);
    snapshot->tables = g_ptr_array_new();
    snapshot->table = snapshot_new_table(snapshot);
    snapshot->host_infos = ids_new();
    snapshot->is_selected = select_host_infos(snapshot, &in_hosts);

    opened->coverage.since_ns = snapshot->plan.since_ns;
    opened->coverage.until_ns = snapshot->plan.until_ns;
    opened->coverage.bucket_ns = snapshot->plan.bucket_ns;
    list_windows(snapshot);
    narrow_to_periods(snapshot, in_hosts);
    snapshot_survey(snapshot);
    return snapshot_check(snapshot, error) ? g_steal_pointer(&opened) : NULL;
}

void cluster_snapshot_close(Snapshot *base)
{
    ClusterSnapshot *snapshot = cluster_snapshot(base);

    cluster_heed(snapshot->cluster, NULL);
    cluster_set_patience(snapshot->cluster, NS_PER_SECOND); // or else it goes with the session
    for (size_t i = 0; i < snapshot->tables->len; i++) {
        cluster_run(snapshot->cluster, "DROP TEMPORARY TABLE IF EXISTS %s",
                    (char *)snapshot->tables->pdata[i]);
    }
    cluster_set_patience(snapshot->cluster, PATIENCE_NS);
    cluster_check(snapshot->cluster, NULL);
    cluster_heed(snapshot->cluster, snapshot->outer_filter);
    if (--snapshot->store->open_snapshots == 0) {
        cluster_dictionary_trim(snapshot->dictionary);
    }
    g_ptr_array_unref(snapshot->tables);
    g_array_unref(snapshot->host_infos);
    overlay_free(snapshot->overlay);
    manifest_clear(&snapshot->manifest);
    metadata_free(snapshot->metadata);
    arena_free(snapshot->arena);
    g_free(snapshot);
}

// Past the deadline, globs match nothing.
bool snapshot_check(ClusterSnapshot *snapshot, GError **error)
{
    filter_check_alive(&snapshot->filter, cluster_failure(snapshot->cluster));
    return cluster_check(snapshot->cluster, error);
}

static char *context_sql(ClusterSnapshot *snapshot, const Grouping *grouping)
{
    g_auto(Classes) classes = classes_new();

    if ((keys_of_grouping(grouping) & HOST_INFO_KEYS) == 0) {
        return "toUInt64(0)";
    }
    for (size_t i = 0; i < snapshot->host_infos->len; i++) {
        HostInfo host_info =
            cluster_dictionary_host_info(snapshot->dictionary, ids_at(snapshot->host_infos, i));
        const char *values[SORT_KEYS_MAX];
        for (size_t key = 0; key < grouping->key_count; key++) {
            values[key] = host_info_value(&host_info, &grouping->keys[key]);
        }
        classes_add(&classes, ids_at(snapshot->host_infos, i), values, grouping->key_count);
    }
    return snapshot_keep(snapshot, mapped_sql("origin", classes.from, classes.to));
}

char *snapshot_join_sql(ClusterSnapshot *snapshot, const Grouping *grouping)
{
    int64_t bucket_ns = grouping->bucket_ns ?: END_OF_TIME_NS;

    return SNAPSHOT_SQL(snapshot,
                        "GLOBAL ALL INNER JOIN (SELECT window_id, %s AS context, "
                        "intDiv(start_ns, %" PRId64 ") * %" PRId64 " AS bucket FROM %s"
                        ") AS chosen USING window_id",
                        context_sql(snapshot, grouping), bucket_ns, bucket_ns, snapshot->table);
}

const char **snapshot_cells(ClusterSnapshot *snapshot, const Grouping *grouping, uint64_t context,
                            int64_t bucket_ns)
{
    const char **cells = arena_alloc(snapshot->arena, grouping->key_count * sizeof *cells);
    HostInfo host_info = cluster_dictionary_host_info(snapshot->dictionary, context);

    for (size_t i = 0; i < grouping->key_count; i++) {
        cells[i] = grouping->keys[i].id == KEY_TIME
                       ? arena_strdup(snapshot->arena, moment_format_rfc3339(bucket_ns).text)
                       : host_info_value(&host_info, &grouping->keys[i]);
    }
    return cells;
}
