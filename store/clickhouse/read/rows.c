// The rows of a report. The shards group and rank them; names are read only for those that come.
#include "store/clickhouse/read/scan.h"

// More rows than are wanted are asked for, in case some tie with the last.
enum {
    SPARE_ROWS = 1000
};

// The shards rank by a sum of doubles, which may be off by this much.
#define ROUGHNESS 1e-9

typedef struct {
    RowKey key;
    Amount ranked; // its children, if the grouping has callers
    Amount self;
    GArray *shares;
} Tally;

typedef struct {
    Scan *scan;
    Summands summands;
    char *key_columns;
    char *key_names;
    char *self_sums; // NULL unless the grouping has callers
} Statement;

// A sample counts once for each function of its stack. Only a leaf has a site, which makes it a row
// that none of its callers can be. Gives the condition that a row is the sample's own.
static char *spread_over_callers(Scan *scan)
{
    ClusterSnapshot *snapshot = scan->snapshot;
    char **function = &scan->keys[DIMENSION_FUNCTION];
    char **site = &scan->keys[DIMENSION_SITE];
    char *owners = SNAPSHOT_SQL(
        snapshot,
        "(arrayMap(frame -> %s, arrayFilter(frame -> bitAnd(frame, %d) = 0, frames)) AS owners)",
        scan->frame_key, ID_INLINED);

    if (*site == NULL) {
        *function = SNAPSHOT_SQL(snapshot, "arrayJoin(arrayDistinct(%s))", owners);
        return SNAPSHOT_SQL(snapshot, "leaf != 0 AND key_%d = owners[-1]", DIMENSION_FUNCTION);
    }
    *function = SNAPSHOT_SQL(snapshot,
                             "(arrayConcat(arrayResize([%s[-1]], (toUInt64(%s) AS site) != 0), "
                             "arrayDistinct(arrayResize(owners, length(owners) - (site != 0)))"
                             ") AS credited)[arrayJoin(arrayEnumerate(credited)) AS place]",
                             owners, *site);
    *site = "site * (place = 1)";
    return SNAPSHOT_SQL(snapshot, "key_%d = owners[-1] AND key_%d = site", DIMENSION_FUNCTION,
                        DIMENSION_SITE);
}

static Statement prepare(Scan *scan)
{
    Statement statement = {scan, scan_summands(scan, scan->grouping)};

    if (grouping_has_callers(scan->grouping)) {
        statement.self_sums = scan_sums_if(scan, spread_over_callers(scan));
    }
    statement.key_columns = scan_key_columns(scan, &statement.key_names);
    return statement;
}

static GArray *read_tallies(const Statement *statement, size_t limit)
{
    Scan *scan = statement->scan;
    GArray *tallies = g_array_new(false, false, sizeof(Tally));
    g_auto(Rows) rows = cluster_query(
        scan->snapshot->cluster, "SELECT %s, %s%s%s %s GROUP BY %s ORDER BY sum(%s) DESC LIMIT %zu",
        statement->key_columns, statement->summands.sums, statement->self_sums != NULL ? ", " : "",
        statement->self_sums ?: "", statement->summands.from, statement->key_names,
        statement->summands.weight, limit);

    while (rows_next(&rows)) {
        Tally tally = {scan_read_key(scan, &rows.row)};
        tally.ranked = read_amount(&rows.row);
        tally.self = statement->self_sums != NULL ? read_amount(&rows.row) : tally.ranked;
        g_array_append_val(tallies, tally);
    }
    snapshot_check_count(tallies->len, cluster_failure(scan->snapshot->cluster));
    return tallies;
}

static double weight_at(const GArray *tallies, size_t index)
{
    return (double)g_array_index(tallies, Tally, index).ranked.weight;
}

// How many may be among the `top` heaviest.
static size_t count_heaviest(const GArray *tallies, size_t top)
{
    size_t count = MIN(top, tallies->len);

    while (count > 0 && count < tallies->len &&
           weight_at(tallies, count) >= weight_at(tallies, top - 1) * (1 - ROUGHNESS)) {
        count++;
    }
    return count;
}

static GArray *read_heaviest(const Statement *statement)
{
    size_t top = MIN(statement->scan->grouping->top ?: SIZE_MAX, SNAPSHOT_ANSWER_MAX + 1);
    size_t limit = MIN(top + SPARE_ROWS, SNAPSHOT_ANSWER_MAX + 1);
    GArray *tallies = read_tallies(statement, limit);

    if (count_heaviest(tallies, top) == limit) {
        g_array_unref(tallies);
        tallies = read_tallies(statement, MIN(top + SNAPSHOT_TIES_MAX, SNAPSHOT_ANSWER_MAX + 1));
    }
    return g_array_set_size(tallies, count_heaviest(tallies, top));
}

// Each key is narrowed by itself, which lets a few other rows through.
static char *sharers_sql(Scan *scan, const GArray *tallies, size_t count)
{
    char *sql = "1";

    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        g_autoptr(Ids) ids = ids_new();
        for (size_t i = 0; i < count && scan->keys[dimension] != NULL; i++) {
            ids_add(ids, g_array_index(tallies, Tally, i).key.ids[dimension]);
        }
        ids_sort(ids);
        if (ids->len > 0) {
            g_autofree char *is_sharer = among_sql(short_printf("key_%d", dimension).text, ids);
            sql = SNAPSHOT_SQL(scan->snapshot, "%s AND %s", sql, is_sharer);
        }
    }
    return sql;
}

static void share_out(const Statement *statement, GArray *tallies, size_t count)
{
    Scan *scan = statement->scan;
    ClusterSnapshot *snapshot = scan->snapshot;
    g_autoptr(TupleTable) sharers = TUPLE_TABLE_NEW(Tally);

    for (size_t i = 0; i < count; i++) {
        Tally *tally = &g_array_index(tallies, Tally, i);
        Tally *sharer = tuple_table_put(sharers, &tally->key, NULL);
        sharer->shares = tally->shares = snapshot_new_shares(&snapshot->base);
    }
    g_auto(Rows) rows =
        cluster_query(snapshot->cluster, "SELECT %s, host, %s %s AND %s GROUP BY %s, host",
                      statement->key_columns, statement->summands.sums, statement->summands.from,
                      sharers_sql(scan, tallies, count), statement->key_names);
    while (rows_next(&rows)) {
        RowKey key = scan_read_key(scan, &rows.row);
        HostShare share = {
            cluster_dictionary_parts(snapshot->dictionary, ENTRY_NAME, cursor_u64(&rows.row))[0]};
        const Tally *sharer = tuple_table_find(sharers, &key);
        share.amount = read_amount(&rows.row);
        if (sharer != NULL) {
            g_array_append_val(sharer->shares, share);
        }
    }
}

GArray *cluster_snapshot_rows(Snapshot *base, const EventCoverage *event, const Grouping *grouping,
                              SampleTotal *total, GError **error)
{
    ClusterSnapshot *snapshot = cluster_snapshot(base);
    g_auto(Scan) scan = scan_new(snapshot, event, grouping);
    Statement statement = prepare(&scan);
    g_autoptr(GArray) tallies = read_heaviest(&statement);
    g_autoptr(GArray) rows = g_array_sized_new(false, false, sizeof(SampleRow), tallies->len);

    *total = scan_total(&scan);
    if (grouping->by_host > 0 && tallies->len > 0) {
        share_out(&statement, tallies, count_heaviest(tallies, grouping->by_host));
    }
    scan_load_keys(&scan, tallies);
    for (size_t i = 0; i < tallies->len && cluster_ok(snapshot->cluster); i++) {
        const Tally *tally = &g_array_index(tallies, Tally, i);
        SampleRow row = scan_describe(&scan, &tally->key);
        row.self = tally->self;
        // Summaries count twice a stack that passes through twins.
        row.children =
            tally->ranked.samples > total->amount.samples ? total->amount : tally->ranked;
        row.shares = tally->shares;
        g_array_append_val(rows, row);
    }
    return snapshot_check(snapshot, error) ? g_steal_pointer(&rows) : NULL;
}
