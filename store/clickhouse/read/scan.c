#include "store/clickhouse/read/scan.h"

#include "store/clickhouse/read/classes.h"

static void add_condition(Scan *scan, const char *condition)
{
    scan->where = SLICE_SQL(scan->slice, "%s AND %s", scan->where, condition);
}

// Those of the rows that are kept so far, and perhaps some more: it spares itself the join.
static Ids *find_ids(Scan *scan, Dimension dimension, const char *expression, const char *condition)
{
    ClusterSlice *slice = scan->slice;
    bool of_sites = dimension == DIMENSION_SITE;
    Ids *ids = ids_new();
    g_auto(Rows) rows =
        cluster_query(slice->cluster,
                      "SELECT DISTINCT %s AS id%s FROM samples@ PREWHERE event = %" PRIu64
                      " AND %s WHERE %s AND %s LIMIT %d",
                      expression, of_sites ? ", source, address, line" : "", scan->event,
                      slice->in_samples, scan->where, condition, SLICE_ANSWER_MAX + 1);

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
    slice_check_count(ids->len, cluster_failure(slice->cluster));
    dimension_load(slice, dimension, ids, scan->sites);
    return ids;
}

static void select_by(Scan *scan, Dimension dimension)
{
    ClusterSlice *slice = scan->slice;
    g_autoptr(Ids) ids = find_ids(scan, dimension, dimensions[dimension].id, "1");
    g_autoptr(Ids) kept = ids_new();

    for (size_t i = 0; i < ids->len; i++) {
        Description description = dimension_describe(slice, dimension, ids_at(ids, i), scan->sites);
        if (filter_keeps(&slice->filter, dimensions[dimension].keys, description.values)) {
            ids_add(kept, ids_at(ids, i));
        }
    }
    add_condition(scan, slice_keep(slice, among_sql(dimensions[dimension].id, kept)));
}

void scan_focus(Scan *scan, Globs globs, Globs dsos)
{
    if (globs.count == 0) {
        return;
    }
    ClusterSlice *slice = scan->slice;
    g_autoptr(Ids) ids = find_ids(scan, DIMENSION_FUNCTION, "arrayJoin(frames)", "1");
    g_autoptr(Ids) kept = ids_new();

    for (size_t i = 0; i < ids->len; i++) {
        Description function = dimension_describe(slice, DIMENSION_FUNCTION, ids_at(ids, i), NULL);
        if (ids_at(ids, i) != ID_UNKNOWN_FUNCTION &&
            filter_matches(&slice->filter, globs, function.values[KEY_SYM]) &&
            (dsos.count == 0 || filter_matches(&slice->filter, dsos, function.values[KEY_DSO]))) {
            ids_add(kept, ids_at(ids, i));
        }
    }
    add_condition(scan, SLICE_SQL(slice, "arrayExists(frame -> %s, frames)",
                                  slice_keep(slice, among_sql("frame", kept))));
}

static void classify(Scan *scan, Dimension dimension, uint64_t id, Classes *classes)
{
    KeySet keys = keys_of_grouping(scan->grouping) & dimensions[dimension].keys;
    Description description = dimension_describe(scan->slice, dimension, id, scan->sites);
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
    Overlay *overlay = scan->slice->overlay;
    KeySet keys = dimensions[dimension].keys;

    if ((keys_of_grouping(scan->grouping) & keys) != keys || dimension == DIMENSION_SITE) {
        g_autoptr(Ids) ids = find_ids(scan, dimension, expression, "1");
        for (size_t i = 0; i < ids->len; i++) {
            classify(scan, dimension, ids_at(ids, i), classes);
        }
    } else if (dimension == DIMENSION_FUNCTION && !overlay_is_empty(overlay)) {
        g_autoptr(Ids) ids = find_ids(scan, dimension, expression,
                                      SLICE_SQL(scan->slice, "bitAnd(id, %d) != 0", ID_UNNAMED));
        for (size_t i = 0; i < ids->len; i++) {
            classes_map(classes, ids_at(ids, i), overlay_function(overlay, ids_at(ids, i)));
        }
    }
}

static void group_by(Scan *scan, Dimension dimension)
{
    ClusterSlice *slice = scan->slice;
    bool of_frames = dimension == DIMENSION_FUNCTION && grouping_has_callers(scan->grouping);
    g_auto(Classes) classes = classes_new();

    find_classes(scan, dimension, of_frames ? "arrayJoin(frames)" : dimensions[dimension].id,
                 &classes);
    scan->keys[dimension] =
        slice_keep(slice, mapped_sql(dimensions[dimension].id, classes.from, classes.to));
    if (of_frames) {
        scan->frame_key = slice_keep(slice, mapped_sql("frame", classes.from, classes.to));
    }
}

Scan scan_new(ClusterSlice *slice, const EventCoverage *event, const Grouping *grouping)
{
    Scan scan = {
        slice, grouping, event->id, TUPLE_TABLE_NEW(Site), "1", .frame_key = "bitAnd(frame, 0)"};

    slice->grouped = keys_of_grouping(grouping);
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        if ((keys_of_filter(&slice->filter) & dimensions[dimension].keys) != 0) {
            select_by(&scan, dimension);
        }
    }
    scan_focus(&scan, slice->filter.focus, slice->filter.focus_dsos);
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        if ((slice->grouped & dimensions[dimension].keys) != 0) {
            group_by(&scan, dimension);
        }
    }
    return scan;
}

void scan_clear(Scan *scan)
{
    tuple_table_free(scan->sites);
}

static char *sums_sql(ClusterSlice *slice, const char *samples, const char *low, const char *high)
{
    return SLICE_SQL(slice, "sum(%s), %s", samples, slice_keep(slice, wide_sum_sql(low, high)));
}

char *scan_sums_if(Scan *scan, const char *condition)
{
    ClusterSlice *slice = scan->slice;

    return sums_sql(slice, SLICE_SQL(slice, "samples * (%s)", condition),
                    SLICE_SQL(slice, "weight_low * (%s)", condition),
                    SLICE_SQL(slice, "weight_high * (%s)", condition));
}

Amount read_amount(Cursor *row)
{
    Amount amount = {.samples = cursor_u64(row)};

    amount.weight = read_wide_sum(row);
    return amount;
}

static char *series_sql(const Scan *scan, const char *field)
{
    return SLICE_SQL(scan->slice, "series_%s[indexOf(series_event, %" PRIu64 ")]", field,
                     scan->event);
}

static Summands window_summands(Scan *scan, const Grouping *grouping)
{
    ClusterSlice *slice = scan->slice;
    char *samples = series_sql(scan, "samples");
    char *low = series_sql(scan, "low");
    char *high = series_sql(scan, "high");

    return (Summands){
        .from = SLICE_SQL(slice, "FROM windows@ %s PREWHERE %s WHERE %s > 0",
                          slice_join_sql(slice, grouping), slice->in_windows, samples),
        .samples = samples,
        .truncated = series_sql(scan, "truncated"),
        .weight = slice_keep(slice, rough_sql(low, high)),
        .sums = sums_sql(slice, samples, low, high),
    };
}

// In a summary, the rows without a leaf tell of callers.
Summands scan_summands(Scan *scan, const Grouping *grouping)
{
    ClusterSlice *slice = scan->slice;

    if (detail_needed(&slice->filter, grouping) == DETAIL_TOTALS) {
        return window_summands(scan, grouping);
    }
    return (Summands){
        .from = SLICE_SQL(slice, "FROM samples@ %s PREWHERE event = %" PRIu64 " AND %s WHERE %s%s",
                          slice_join_sql(slice, grouping), scan->event, slice->in_samples,
                          scan->where, grouping_has_callers(grouping) ? "" : " AND leaf != 0"),
        .samples = "samples",
        .truncated = "samples * is_truncated",
        .weight = slice_keep(slice, rough_sql("weight_low", "weight_high")),
        .sums = sums_sql(slice, "samples", "weight_low", "weight_high"),
    };
}

char *scan_key_columns(Scan *scan, char **names)
{
    ClusterSlice *slice = scan->slice;
    char *columns = *names = "context, bucket";

    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        if (scan->keys[dimension] != NULL) {
            columns = SLICE_SQL(slice, "%s, toUInt64(%s) AS key_%d", columns, scan->keys[dimension],
                                dimension);
            *names = SLICE_SQL(slice, "%s, key_%d", *names, dimension);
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
        dimension_load(scan->slice, dimension, ids, scan->sites);
    }
}

SampleRow scan_describe(Scan *scan, const RowKey *key)
{
    const Grouping *grouping = scan->grouping;
    SampleRow row = {slice_cells(scan->slice, grouping, key->context, key->bucket_ns),
                     .build_id = ""};

    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        if (scan->keys[dimension] == NULL) {
            continue;
        }
        Description description =
            dimension_describe(scan->slice, dimension, key->ids[dimension], scan->sites);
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

static Rows select_hosts(Scan *scan, Summands summands)
{
    return cluster_query(scan->slice->cluster, "SELECT host, %s, sum(%s) %s GROUP BY host",
                         summands.sums, summands.truncated, summands.from);
}

// Of all that the hosts sampled, whatever the filter keeps of it.
static void find_periods(Rows *hosts, SampleTotal *total)
{
    for (bool is_first = true; rows_next(hosts); is_first = false) {
        cursor_u64(&hosts->row);
        Amount amount = read_amount(&hosts->row);
        double period = (double)amount.weight / (double)amount.samples;
        total->least_period = is_first ? period : MIN(total->least_period, period);
        total->most_period = MAX(total->most_period, period);
        cursor_u64(&hosts->row);
    }
    rows_rewind(hosts);
}

SampleTotal scan_total(Scan *scan)
{
    ClusterSlice *slice = scan->slice;
    GArray *shares = scan->grouping->by_host > 0 ? slice_new_shares(&slice->base) : NULL;
    SampleTotal total = {.shares = shares};
    g_auto(Rows) hosts = select_hosts(scan, window_summands(scan, &(Grouping){0}));

    find_periods(&hosts, &total);
    if (detail_needed(&slice->filter, &(Grouping){0}) != DETAIL_TOTALS) {
        rows_clear(&hosts);
        hosts = select_hosts(scan, scan_summands(scan, &(Grouping){0}));
    }
    while (rows_next(&hosts)) {
        uint64_t host = cursor_u64(&hosts.row);
        Share share = {.amount = read_amount(&hosts.row)};
        total.truncated += cursor_u64(&hosts.row);
        amount_add(&total.amount, &share.amount);
        if (shares != NULL) {
            share.host = terms_parts(slice->terms, TERM_NAME, host)[0];
            g_array_append_val(shares, share);
        }
    }
    return total;
}
