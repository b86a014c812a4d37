#include "store/clickhouse/read/snapshot.h"

#include "base/clock.h"
#include "base/error.h"
#include "store/clickhouse/format/schema.h"
#include "store/clickhouse/read/classes.h"

#define FACTS_OF_SLICE                                                                             \
    (FACT_BIT(FACT_MANIFEST) | FACT_BIT(FACT_HOST) | FACT_BIT(FACT_RETIRED) |                      \
     FACT_BIT(FACT_DROPS) | FACT_BIT(FACT_SYMBOLS))

char *slice_keep(ClusterSlice *slice, char *text)
{
    char *copy = arena_strdup(slice->arena, text);

    g_free(text);
    return copy;
}

char *slice_new_table(ClusterSlice *slice)
{
    char *name = SLICE_SQL(slice, "slice_%" PRIu64, ++slice->store->table_serial);

    g_ptr_array_add(slice->tables, name);
    return name;
}

static Plan make_plan(ClusterSlice *slice, const Grouping *grouping)
{
    Filter *filter = &slice->filter;
    Plan asked = {filter->since_ns, filter->until_ns, grouping->bucket_ns,
                  detail_needed(filter, grouping)};
    bool has_twins = grouping_has_callers(grouping) && asked.detail == DETAIL_FUNCTIONS &&
                     overlay_has_twins(slice->overlay);

    if (filter->capture != NULL) {
        asked.capture = name_id(filter->capture);
    } else {
        asked.horizons = facts_horizons(slice->facts);
    }
    // Only stacks tell what twins weigh together with their callees.
    if (has_twins && filter->since_ns >= asked.horizons.of[TIER_1H]) {
        asked.detail = DETAIL_STACKS;
    }
    Plan plan = plan_settle(asked);

    plan_explain(&plan, &asked, slice->base.coverage.caveats);
    if (has_twins && plan.detail != DETAIL_STACKS) {
        g_ptr_array_add(slice->base.coverage.caveats,
                        g_strdup("functions that `symbols add` gave one name may have fewer "
                                 "children than shown: the range's first stacks have expired"));
    }
    if (plan.since_ns >= plan.until_ns && asked.since_ns < asked.until_ns) {
        g_autofree char *cause = plan_explain_nothing(&plan);
        error_set(cluster_failure(slice->cluster), ERROR_NO_DATA, "%s", cause);
    }
    return plan;
}

// The hosts are for the index. `*in_hosts` is a condition on them alone.
static char *select_origins(ClusterSlice *slice, char **in_hosts)
{
    g_autoptr(Ids) origins = ids_new();
    g_autoptr(Ids) hosts = ids_new();

    if ((keys_of_filter(&slice->filter) & ORIGIN_KEYS) == 0) {
        return *in_hosts = "1";
    }
    g_autoptr(Ids) all =
        terms_list(slice->terms, TERM_ORIGIN, slice->plan.since_ns - 2 * SLICE_LOOKBACK_NS);
    for (size_t i = 0; i < all->len; i++) {
        Origin origin = terms_origin(slice->terms, ids_at(all, i));
        if (filter_keeps_origin(&slice->filter, &origin)) {
            ids_add(origins, ids_at(all, i));
            ids_add(hosts, name_id(origin.host));
        }
    }
    *in_hosts = slice_keep(slice, among_sql("host", hosts));
    return SLICE_SQL(slice, "%s AND %s", *in_hosts,
                     slice_keep(slice, among_sql("origin", origins)));
}

char *slice_plan_sql(ClusterSlice *slice, const Plan *plan)
{
    g_autoptr(GArray) stretches = plan_stretches(plan);
    g_autofree char *in_plan = stretches_sql(slice->cluster, &slice->manifest, stretches);

    if (plan->capture != 0) {
        return SLICE_SQL(slice, "%s AND %s AND run = %" PRIu64, in_plan, slice->is_selected,
                         plan->capture);
    }
    return SLICE_SQL(slice, "%s AND %s", in_plan, slice->is_selected);
}

static void list_windows(ClusterSlice *slice)
{
    cluster_run(
        slice->cluster,
        "CREATE TEMPORARY TABLE %s ENGINE = Memory AS "
        "SELECT copy.1 AS window_id, copy.2 AS level, copy.3 AS period, copy.4 AS origin, "
        "copy.5 AS start_ns FROM (SELECT any((window_id, toUInt8(level), toUInt32(period), origin, "
        "start_ns)) AS copy FROM windows@ WHERE %s GROUP BY batch)",
        slice->table, slice_plan_sql(slice, &slice->plan));
}

static int tier_of_samples(const Plan *plan, Level level)
{
    if (level == LEVEL_CAPTURE) {
        return TIER_CAPTURED;
    }
    return plan->detail >= DETAIL_STACKS ? levels[level].stacks_tier : levels[level].tier;
}

static void narrow_to_periods(ClusterSlice *slice, const char *in_hosts)
{
    g_autoptr(GString) windows = g_string_new("(0");
    g_autoptr(GString) samples = g_string_new("(0");
    g_auto(Rows) rows = cluster_query(
        slice->cluster, "SELECT level, groupUniqArray(toUInt64(period)) FROM %s GROUP BY level",
        slice->table);

    while (rows_next(&rows)) {
        Level level = (Level)(cursor_u8(&rows.row) % (LEVEL_CAPTURE + 1));
        g_autoptr(Ids) periods = ids_new();
        for (Cursor list = read_array(&rows.row); list.left > 0;) {
            ids_add(periods, cursor_u64(&list));
        }
        g_autofree char *is_period = listed_sql("period", periods);
        g_string_append_printf(windows, " OR level = %d AND %s", level, is_period);
        g_string_append_printf(samples, " OR tier = %d AND %s",
                               tier_of_samples(&slice->plan, level), is_period);
    }
    slice->in_windows = SLICE_SQL(slice, "%s) AND %s", windows->str, in_hosts);
    slice->in_samples = SLICE_SQL(slice, "%s) AND %s", samples->str, in_hosts);
}

Slice *cluster_slice_open(Store *base, const Filter *filter, const Grouping *grouping,
                          GError **error)
{
    ClusterStore *store = cluster_store(base);
    ClusterSlice *slice = g_new(ClusterSlice, 1);
    g_autoptr(Slice) opened = &slice->base;
    char *in_hosts = NULL;

    *slice = (ClusterSlice){
        slice_empty(base->engine), store, store->cluster, store->terms, *filter, arena_new()};
    store->open_slices++;
    slice->outer_filter = cluster_heed(slice->cluster, &slice->filter);
    slice->facts = facts_read(slice->cluster, FACTS_OF_SLICE);
    slice->manifest = manifest_of(slice->facts);
    slice->overlay = overlay_new(slice->cluster, slice->terms, slice->facts);
    slice->plan = make_plan(slice, grouping);
    slice->tables = g_ptr_array_new();
    slice->table = slice_new_table(slice);
    slice->origins = ids_new();
    slice->is_selected = select_origins(slice, &in_hosts);

    opened->coverage.since_ns = slice->plan.since_ns;
    opened->coverage.until_ns = slice->plan.until_ns;
    opened->coverage.bucket_ns = slice->plan.bucket_ns;
    list_windows(slice);
    narrow_to_periods(slice, in_hosts);
    slice_survey(slice);
    return slice_check(slice, error) ? g_steal_pointer(&opened) : NULL;
}

void cluster_slice_close(Slice *base)
{
    ClusterSlice *slice = cluster_slice(base);

    cluster_heed(slice->cluster, NULL);
    cluster_set_patience(slice->cluster, NS_PER_SECOND); // or else it goes with the session
    for (size_t i = 0; i < slice->tables->len; i++) {
        cluster_run(slice->cluster, "DROP TEMPORARY TABLE IF EXISTS %s",
                    (char *)slice->tables->pdata[i]);
    }
    cluster_set_patience(slice->cluster, PATIENCE_NS);
    cluster_check(slice->cluster, NULL);
    cluster_heed(slice->cluster, slice->outer_filter);
    if (--slice->store->open_slices == 0) {
        terms_trim(slice->terms);
    }
    g_ptr_array_unref(slice->tables);
    g_array_unref(slice->origins);
    overlay_free(slice->overlay);
    manifest_clear(&slice->manifest);
    facts_free(slice->facts);
    arena_free(slice->arena);
    g_free(slice);
}

// Past the deadline, globs match nothing.
bool slice_check(ClusterSlice *slice, GError **error)
{
    filter_check_alive(&slice->filter, cluster_failure(slice->cluster));
    return cluster_check(slice->cluster, error);
}

static char *context_sql(ClusterSlice *slice, const Grouping *grouping)
{
    g_auto(Classes) classes = classes_new();

    if ((keys_of_grouping(grouping) & ORIGIN_KEYS) == 0) {
        return "toUInt64(0)";
    }
    for (size_t i = 0; i < slice->origins->len; i++) {
        Origin origin = terms_origin(slice->terms, ids_at(slice->origins, i));
        const char *values[SORT_KEYS_MAX];
        for (size_t key = 0; key < grouping->key_count; key++) {
            values[key] = origin_value(&origin, &grouping->keys[key]);
        }
        classes_add(&classes, ids_at(slice->origins, i), values, grouping->key_count);
    }
    return slice_keep(slice, mapped_sql("origin", classes.from, classes.to));
}

char *slice_join_sql(ClusterSlice *slice, const Grouping *grouping)
{
    int64_t bucket_ns = grouping->bucket_ns ?: END_OF_TIME_NS;

    return SLICE_SQL(slice,
                     "GLOBAL ALL INNER JOIN (SELECT window_id, %s AS context, "
                     "intDiv(start_ns, %" PRId64 ") * %" PRId64 " AS bucket FROM %s"
                     ") AS chosen USING window_id",
                     context_sql(slice, grouping), bucket_ns, bucket_ns, slice->table);
}

const char **slice_cells(ClusterSlice *slice, const Grouping *grouping, uint64_t context,
                         int64_t bucket_ns)
{
    const char **cells = arena_alloc(slice->arena, grouping->key_count * sizeof *cells);
    Origin origin = terms_origin(slice->terms, context);

    for (size_t i = 0; i < grouping->key_count; i++) {
        cells[i] = grouping->keys[i].id == KEY_TIME
                       ? arena_strdup(slice->arena, moment_format_rfc3339(bucket_ns).text)
                       : origin_value(&origin, &grouping->keys[i]);
    }
    return cells;
}
