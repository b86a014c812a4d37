#include "store/clickhouse/read/scan.h"

#include "store/clickhouse/read/classes.h"

static void add_condition(Scan *scan, const char *condition)
{
    scan->where = SNAPSHOT_SQL(scan->snapshot, "%s AND %s", scan->where, condition);
}

// Those of the rows that are kept so far, and perhaps some more: it spares itself the join.
static Ids *find_ids(Scan *scan, Dimension dimension, const char *expression, const char *condition)
{
    ClusterSnapshot *snapshot = scan->snapshot;
    bool of_sites = dimension == DIMENSION_SITE;
    Ids *ids = ids_new();
    g_auto(Rows) rows =
        cluster_query(snapshot->cluster,
                      "SELECT DISTINCT %s AS id%s FROM samples@ PREWHERE event = %" PRIu64
                      " AND %s WHERE %s AND %s LIMIT %d",
                      expression, of_sites ? ", source, address, line" : "", scan->event,
                      snapshot->in_samples, scan->where, condition, SNAPSHOT_ANSWER_MAX + 1);

    while (rows_next(&rows)) {
        uint64_t id = cursor_u64(&rows.row);
        ids_add(ids, id);
        if (of_sites) {
            Site *site = tuple_table_put(scan->sites, &id, NULL);
            site->source = cursor_u64(&rows.row);
            site->address = cursor_u64(&rows.row);
            site->line = cursor_u32(&rows.row);
        }
    }
    snapshot_check_count(ids->len, cluster_failure(snapshot->cluster));
    dimension_load(snapshot, dimension, ids, scan->sites);
    return ids;
}

static void select_by(Scan *scan, Dimension dimension)
{
    ClusterSnapshot *snapshot = scan->snapshot;
    g_autoptr(Ids) ids = find_ids(scan, dimension, dimensions[dimension].id, "1");
    g_autoptr(Ids) kept = ids_new();

    for (size_t i = 0; i < ids->len; i++) {
        Description description =
            dimension_describe(snapshot, dimension, ids_at(ids, i), scan->sites);
        if (filter_keeps(&snapshot->base.filter, dimensions[dimension].keys, description.values)) {
            ids_add(kept, ids_at(ids, i));
        }
    }
    add_condition(scan, snapshot_keep(snapshot, among_sql(dimensions[dimension].id, kept)));
}

void scan_focus(Scan *scan, Globs globs, Globs dsos)
{
    if (globs.count == 0) {
        return;
    }
    ClusterSnapshot *snapshot = scan->snapshot;
    g_autoptr(Ids) ids = find_ids(scan, DIMENSION_FUNCTION, "arrayJoin(frames)", "1");
    g_autoptr(Ids) kept = ids_new();

    for (size_t i = 0; i < ids->len; i++) {
        Description function =
            dimension_describe(snapshot, DIMENSION_FUNCTION, ids_at(ids, i), NULL);
        if (ids_at(ids, i) != ID_UNKNOWN_FUNCTION &&
            filter_matches(&snapshot->base.filter, globs, function.values[KEY_SYM]) &&
            (dsos.count == 0 ||
             filter_matches(&snapshot->base.filter, dsos, function.values[KEY_DSO]))) {
            ids_add(kept, ids_at(ids, i));
        }
    }
    add_condition(scan, SNAPSHOT_SQL(snapshot, "arrayExists(frame -> %s, frames)",
                                     snapshot_keep(snapshot, among_sql("frame", kept))));
}

static void classify(Scan *scan, Dimension dimension, uint64_t id, Classes *classes)
{
    KeySet keys = keys_of_grouping(scan->grouping) & dimensions[dimension].keys;
    Description description = dimension_describe(scan->snapshot, dimension, id, scan->sites);
    char kind[] = {(char)description.kind, '\0'};
    const char *values[KEY_COUNT + 2];
    size_t count = 0;

    for (unsigned key = 0; key < KEY_COUNT; key++) {
        if ((keys & KEY_BIT(key)) != 0) {
            values[count++] = description.values[key];
        }
    }
    if ((keys & KEY_BIT(KEY_SYM)) != 0) {
        values[count++] = kind;
        values[count++] = description.build_id;
    }
    classes_add(classes, id, values, count);
}

// With all its keys in the grouping, each id is a row of its own; but a site's is made up, and a
// function may have been given another's name.
static void find_classes(Scan *scan, Dimension dimension, const char *expression, Classes *classes)
{
    Overlay *overlay = scan->snapshot->overlay;
    KeySet keys = dimensions[dimension].keys;

    if ((keys_of_grouping(scan->grouping) & keys) != keys || dimension == DIMENSION_SITE) {
        g_autoptr(Ids) ids = find_ids(scan, dimension, expression, "1");
        for (size_t i = 0; i < ids->len; i++) {
            classify(scan, dimension, ids_at(ids, i), classes);
        }
    } else if (dimension == DIMENSION_FUNCTION && !overlay_is_empty(overlay)) {
        g_autoptr(Ids) ids =
            find_ids(scan, dimension, expression,
                     SNAPSHOT_SQL(scan->snapshot, "bitAnd(id, %d) != 0", ID_UNNAMED));
        for (size_t i = 0; i < ids->len; i++) {
            classes_map(classes, ids_at(ids, i), overlay_function(overlay, ids_at(ids, i)));
        }
    }
}

static void group_by(Scan *scan, Dimension dimension)
{
    ClusterSnapshot *snapshot = scan->snapshot;
    bool of_frames = dimension == DIMENSION_FUNCTION && grouping_has_callers(scan->grouping);
    g_auto(Classes) classes = classes_new();

    find_classes(scan, dimension, of_frames ? "arrayJoin(frames)" : dimensions[dimension].id,
                 &classes);
    scan->keys[dimension] =
        snapshot_keep(snapshot, mapped_sql(dimensions[dimension].id, classes.from, classes.to));
    if (of_frames) {
        scan->frame_key = snapshot_keep(snapshot, mapped_sql("frame", classes.from, classes.to));
    }
}

Scan scan_new(ClusterSnapshot *snapshot, const EventCoverage *event, const Grouping *grouping)
{
    Scan scan = {
        snapshot, grouping, event->id, TUPLE_TABLE_NEW(Site), "1", .frame_key = "bitAnd(frame, 0)"};

    snapshot->grouped = keys_of_grouping(grouping);
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        if ((keys_of_filter(&snapshot->base.filter) & dimensions[dimension].keys) != 0) {
            select_by(&scan, dimension);
        }
    }
    scan_focus(&scan, snapshot->base.filter.focus, snapshot->base.filter.focus_dsos);
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        if ((snapshot->grouped & dimensions[dimension].keys) != 0) {
            group_by(&scan, dimension);
        }
    }
    return scan;
}

void scan_clear(Scan *scan)
{
    tuple_table_free(scan->sites);
}

static char *sums_sql(ClusterSnapshot *snapshot, const char *samples, const char *low,
                      const char *high)
{
    return SNAPSHOT_SQL(snapshot, "sum(%s), %s", samples,
                        snapshot_keep(snapshot, wide_sum_sql(low, high)));
}

char *scan_sums_if(Scan *scan, const char *condition)
{
    ClusterSnapshot *snapshot = scan->snapshot;

    return sums_sql(snapshot, SNAPSHOT_SQL(snapshot, "samples * (%s)", condition),
                    SNAPSHOT_SQL(snapshot, "weight_low * (%s)", condition),
                    SNAPSHOT_SQL(snapshot, "weight_high * (%s)", condition));
}

Amount read_amount(Cursor *row)
{
    Amount amount = {.samples = cursor_u64(row)};

    amount.weight = read_wide_sum(row);
    return amount;
}

static char *series_sql(const Scan *scan, const char *field)
{
    return SNAPSHOT_SQL(scan->snapshot, "series_%s[indexOf(series_event, %" PRIu64 ")]", field,
                        scan->event);
}

static Summands window_summands(Scan *scan, const Grouping *grouping)
{
    ClusterSnapshot *snapshot = scan->snapshot;
    char *samples = series_sql(scan, "samples");
    char *low = series_sql(scan, "low");
    char *high = series_sql(scan, "high");

    return (Summands){
        .from = SNAPSHOT_SQL(snapshot, "FROM windows@ %s PREWHERE %s WHERE %s > 0",
                             snapshot_join_sql(snapshot, grouping), snapshot->in_windows, samples),
        .samples = samples,
        .truncated = series_sql(scan, "truncated"),
        .weight = snapshot_keep(snapshot, rough_sql(low, high)),
        .sums = sums_sql(snapshot, samples, low, high),
    };
}

// In a summary, the rows without a leaf tell of callers.
Summands scan_summands(Scan *scan, const Grouping *grouping)
{
    ClusterSnapshot *snapshot = scan->snapshot;

    if (detail_needed(&snapshot->base.filter, grouping) == DETAIL_TOTALS) {
        return window_summands(scan, grouping);
    }
    return (Summands){
        .from = SNAPSHOT_SQL(
            snapshot, "FROM samples@ %s PREWHERE event = %" PRIu64 " AND %s WHERE %s%s",
            snapshot_join_sql(snapshot, grouping), scan->event, snapshot->in_samples, scan->where,
            grouping_has_callers(grouping) ? "" : " AND leaf != 0"),
        .samples = "samples",
        .truncated = "samples * is_truncated",
        .weight = snapshot_keep(snapshot, rough_sql("weight_low", "weight_high")),
        .sums = sums_sql(snapshot, "samples", "weight_low", "weight_high"),
    };
}

char *scan_key_columns(Scan *scan, char **names)
{
    ClusterSnapshot *snapshot = scan->snapshot;
    char *columns = *names = "context, bucket";

    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        if (scan->keys[dimension] != NULL) {
            columns = SNAPSHOT_SQL(snapshot, "%s, toUInt64(%s) AS key_%d", columns,
                                   scan->keys[dimension], dimension);
            *names = SNAPSHOT_SQL(snapshot, "%s, key_%d", *names, dimension);
        }
    }
    return columns;
}

RowKey scan_read_key(const Scan *scan, Cursor *row)
{
    RowKey key = {.context = cursor_u64(row)};

    key.bucket_ns = read_moment(row);
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        key.ids[dimension] = scan->keys[dimension] != NULL ? cursor_u64(row) : 0;
    }
    return key;
}

void scan_load_keys(Scan *scan, const GArray *items)
{
    size_t item_size = g_array_get_element_size((GArray *)items);

    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        g_autoptr(Ids) ids = ids_new();
        for (size_t i = 0; i < items->len && scan->keys[dimension] != NULL; i++) {
            ids_add(ids, ((const RowKey *)(items->data + i * item_size))->ids[dimension]);
        }
        dimension_load(scan->snapshot, dimension, ids, scan->sites);
    }
}

SampleRow scan_describe(Scan *scan, const RowKey *key)
{
    const Grouping *grouping = scan->grouping;
    SampleRow row = {
        .cells =
            snapshot_batch_cells(&scan->snapshot->base, grouping, key->context, key->bucket_ns),
        .bucket_ns = key->bucket_ns,
        .build_id = "",
    };

    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        if (scan->keys[dimension] == NULL) {
            continue;
        }
        Description description =
            dimension_describe(scan->snapshot, dimension, key->ids[dimension], scan->sites);
        for (size_t i = 0; i < grouping->key_count; i++) {
            KeyId id = grouping->keys[i].id;
            row.cells[i] = description.values[id] ?: row.cells[i];
            if (id == KEY_SYM && dimension == DIMENSION_FUNCTION) {
                row.kind = description.kind;
                row.build_id = description.build_id;
            }
        }
    }
    return row;
}

SampleTotal scan_total(Scan *scan)
{
    ClusterSnapshot *snapshot = scan->snapshot;
    GArray *shares = scan->grouping->by_host > 0 ? snapshot_new_shares(&snapshot->base) : NULL;
    SampleTotal total = {.shares = shares};
    Summands summands = scan_summands(scan, &(Grouping){0});
    g_auto(Rows) hosts =
        cluster_query(snapshot->cluster, "SELECT host, %s, sum(%s) %s GROUP BY host", summands.sums,
                      summands.truncated, summands.from);

    while (rows_next(&hosts)) {
        uint64_t host = cursor_u64(&hosts.row);
        HostShare share = {.amount = read_amount(&hosts.row)};
        total.truncated += cursor_u64(&hosts.row);
        amount_add(&total.amount, &share.amount);
        if (shares != NULL) {
            share.host = cluster_dictionary_parts(snapshot->dictionary, ENTRY_NAME, host)[0];
            g_array_append_val(shares, share);
        }
    }
    return total;
}
