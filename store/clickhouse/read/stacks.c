// The merged tree of a snapshot.
//
// If there are too many stacks, the shards draw some rows at random by weight, and cut every stack
// where it leaves all of theirs. A heavy subtree is all but sure to be drawn, and the weight of
// what is cut stays under its nearest caller that was.
#include "store/clickhouse/read/scan.h"

enum {
    DRAWS_MIN = 1024
};

typedef struct {
    RowKey key;
    Cursor frames;
    bool is_cut;
    Amount amount;
} Stack;

typedef struct {
    uint64_t key; // the function
    uint32_t frame;
} KnownFrame;

typedef struct {
    RowKey key;
    uint32_t node;
} Root;

typedef struct {
    Scan *scan;
    MergedTree *tree;
    TupleTable *frames;
    TupleTable *roots;
} Merge;

// The expression for how many frames of a stack are kept.
static char *depth_sql(Scan *scan, const Summands *summands, const Amount *total)
{
    ClusterSnapshot *snapshot = scan->snapshot;
    double draws = (double)(scan->grouping->stacks_max + DRAWS_MIN);
    char *names = NULL;
    char *keys = scan_key_columns(scan, &names);

    if (scan->grouping->stacks_max == 0 || (double)total->samples <= 2 * draws ||
        (double)cluster_number(snapshot->cluster, "SELECT uniq(%s, cityHash64(frames)) %s", keys,
                               summands->from) <= 2 * draws) {
        return "length(frames)";
    }
    char *prefixes =
        SNAPSHOT_SQL(snapshot,
                     "arrayPopFront(arrayCumSum(arrayPushFront(arrayMap((frame, depth) -> "
                     "intHash64(frame + depth), frames, arrayEnumerate(frames)), "
                     "cityHash64(%s))))",
                     names);
    char *drawn = snapshot_new_table(snapshot);

    cluster_run(
        snapshot->cluster,
        "CREATE TEMPORARY TABLE %s ENGINE = Memory AS SELECT DISTINCT arrayJoin(prefixes) AS drawn "
        "FROM (SELECT %s, %s AS prefixes %s AND cityHash64(window_id, frames, comm, address) "
        "/ 1.8446744e19 < (%s / %s.0 + samples / %" PRIu64 ") / 2 * %zu)",
        drawn, keys, prefixes, summands->from, summands->weight,
        sum_format(MAX(total->weight, 1)).text, total->samples, (size_t)draws);
    // The shards get the table with the session. New servers cannot group by a GLOBAL IN.
    return SNAPSHOT_SQL(snapshot, "arrayCount(prefix -> prefix IN %s, %s)", drawn, prefixes);
}

static Rows select_stacks(Scan *scan, const Amount *total)
{
    Summands summands = scan_summands(scan, scan->grouping);
    char *names = NULL;
    char *keys = scan_key_columns(scan, &names);

    return cluster_query(scan->snapshot->cluster,
                         "SELECT %s, arrayResize(frames, %s AS kept_depth) AS kept, "
                         "kept_depth < length(frames) AS is_cut, %s %s "
                         "GROUP BY %s, kept, is_cut LIMIT %d",
                         keys, depth_sql(scan, &summands, total), summands.sums, summands.from,
                         names, SNAPSHOT_ANSWER_MAX + 1);
}

// They point into the rows.
static GArray *read_stacks(Merge *merge, Rows *rows)
{
    GArray *stacks = g_array_new(false, false, sizeof(Stack));

    while (rows_next(rows)) {
        Stack stack = {scan_read_key(merge->scan, &rows->row)};
        stack.frames = read_array(&rows->row);
        stack.is_cut = cursor_u8(&rows->row) != 0;
        stack.amount = read_amount(&rows->row);
        g_array_append_val(stacks, stack);
        for (Cursor frames = stack.frames; frames.left > 0;) {
            tuple_table_put(merge->frames, &(uint64_t){cursor_u64(&frames)}, NULL);
        }
    }
    snapshot_check_count(stacks->len, cluster_failure(rows->cluster));
    return stacks;
}

static void add_frames(Merge *merge)
{
    ClusterSnapshot *snapshot = merge->scan->snapshot;
    g_autoptr(Ids) ids = ids_new();

    for (uint32_t i = 0; i < tuple_table_count(merge->frames); i++) {
        ids_add(ids, ((const KnownFrame *)tuple_table_at(merge->frames, i))->key);
    }
    dimension_load(snapshot, DIMENSION_FUNCTION, ids, NULL);
    for (uint32_t i = 0; i < ids->len; i++) {
        KnownFrame *known = tuple_table_at(merge->frames, i);
        Description function = dimension_describe(snapshot, DIMENSION_FUNCTION, known->key, NULL);
        if (known->key != ID_UNKNOWN_FUNCTION) {
            known->frame = merged_tree_add_frame(
                merge->tree, (MergedFrame){function.kind, function.values[KEY_SYM],
                                           function.values[KEY_DSO], function.build_id});
        }
    }
}

static uint32_t root_for(Merge *merge, const RowKey *key)
{
    bool is_new = false;
    Root *root = tuple_table_put(merge->roots, key, &is_new);

    if (is_new) {
        root->node = merged_tree_add_keys(merge->tree, merge->scan->grouping->keys,
                                          scan_describe(merge->scan, key).cells,
                                          merge->scan->grouping->key_count);
    }
    return root->node;
}

static void add_stack(Merge *merge, Stack stack)
{
    uint32_t node = root_for(merge, &stack.key);

    while (stack.frames.left > 0) {
        const KnownFrame *known =
            tuple_table_find(merge->frames, &(uint64_t){cursor_u64(&stack.frames)});
        node = known->frame != 0 ? merged_tree_add_node(merge->tree, node, known->frame) : node;
    }
    node = stack.is_cut ? merged_tree_add_pruned(merge->tree, node) : node;
    merged_tree_add_samples(merge->tree, node, stack.amount.samples, stack.amount.weight);
    snapshot_check_count(merged_tree_node_count(merge->tree),
                         cluster_failure(merge->scan->snapshot->cluster));
}

MergedTree *cluster_snapshot_tree(Snapshot *base, const EventCoverage *event,
                                  const Grouping *grouping, SampleTotal *total, GError **error)
{
    ClusterSnapshot *snapshot = cluster_snapshot(base);
    g_auto(Scan) scan = scan_new(snapshot, event, grouping);
    g_autoptr(MergedTree) tree = merged_tree_new();
    g_autoptr(TupleTable) frames = TUPLE_TABLE_NEW(KnownFrame);
    g_autoptr(TupleTable) roots = TUPLE_TABLE_NEW(Root);
    Merge merge = {&scan, tree, frames, roots};

    *total = scan_total(&scan);
    scan_focus(&scan, grouping->through, (Globs){0});

    g_auto(Rows) rows = select_stacks(&scan, &total->amount);
    g_autoptr(GArray) stacks = read_stacks(&merge, &rows);
    add_frames(&merge);
    scan_load_keys(&scan, stacks);
    for (size_t i = 0; i < stacks->len && cluster_ok(snapshot->cluster); i++) {
        add_stack(&merge, g_array_index(stacks, Stack, i));
    }
    if (grouping->stacks_max > 0) {
        merged_tree_prune(tree, grouping->stacks_max);
    }
    return snapshot_check(snapshot, error) ? g_steal_pointer(&tree) : NULL;
}
