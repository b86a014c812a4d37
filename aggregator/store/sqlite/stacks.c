// Merges a scan's tallies into one tree.
#include "aggregator/store/sqlite/scan.h"

typedef struct {
    Group key;
    uint32_t node;
} RootEntry;

typedef struct {
    uint32_t key; // the function's id
    uint32_t frame;
} FrameEntry;

// Where a node of the stored tree is found under one root of the merged one.
typedef struct {
    struct {
        uint32_t root;
        uint32_t stored;
    } key;
    uint32_t node;
} Graft;

typedef struct {
    Slice *slice;
    const Grouping *grouping;
    Scan *scan;
    MergedTree *tree;
    TupleTable *roots;
    TupleTable *frames;
    GArray *path;
} Merge;

// The node of the group's last known key; 0 if there is none.
static uint32_t root_for(Merge *merge, const Group *group)
{
    bool added = false;
    RootEntry *root = tuple_table_put(merge->roots, group, &added);
    Cells cells = added ? scan_cells(merge->scan, group) : (Cells){0};

    for (size_t i = 0; i < merge->grouping->key_count; i++) {
        if (cells.at[i] != 0) {
            MergedFrame key = {PFLEET__KIND__KEY, lexicon_text(merge->slice->lexicon, cells.at[i])};
            uint32_t frame = merged_tree_add_frame(merge->tree, key);
            root->node = merged_tree_add_node(merge->tree, root->node, frame);
        }
    }
    return root->node;
}

static uint32_t frame_for(Merge *merge, const ViewNode *node)
{
    const Lexicon *lexicon = merge->slice->lexicon;
    FrameEntry *entry = tuple_table_put(merge->frames, &node->function_id, NULL);

    if (entry->frame == 0) {
        MergedFrame frame = {
            .kind = (Pfleet__Kind)node->function->symbol.kind,
            .name = lexicon_text(lexicon, node->function->symbol.name),
            .dso = lexicon_text(lexicon, node->function->dso),
            .build_id = lexicon_text(lexicon, node->function->symbol.build_id),
        };
        entry->frame = merged_tree_add_frame(merge->tree, frame);
    }
    return entry->frame;
}

// Climbs from the leaf to the first node that is already grafted, and copies the way back down.
static uint32_t graft(Merge *merge, const TreeView *view, TupleTable *grafts, uint32_t root,
                      uint32_t leaf)
{
    uint32_t node = root;

    g_array_set_size(merge->path, 0);
    for (uint32_t stored = leaf; stored != 0; stored = view->nodes[stored].parent) {
        bool added = false;
        uint32_t index = tuple_table_intern(grafts, (uint32_t[]){root, stored}, &added);
        if (!added) {
            node = ((const Graft *)tuple_table_at(grafts, index))->node;
            break;
        }
        g_array_append_val(merge->path, index);
    }
    for (size_t i = merge->path->len; i-- > 0;) {
        Graft *step = tuple_table_at(grafts, g_array_index(merge->path, uint32_t, i));
        uint32_t frame = frame_for(merge, &view->nodes[step->key.stored]);
        node = step->node = merged_tree_add_node(merge->tree, node, frame);
    }
    return node;
}

static void merge_tallies(void *context, const TreeView *view, const TupleTable *tallies)
{
    Merge *merge = context;
    g_autoptr(TupleTable) grafts = TUPLE_TABLE_NEW(Graft);

    for (uint32_t i = 0; i < tuple_table_count(tallies) && slice_tick(merge->slice); i++) {
        const Tally *tally = tuple_table_at(tallies, i);
        Group group = scan_group(merge->scan, tally->key.context,
                                 view->nodes[tally->key.node].owner, tally->key.source);
        uint32_t node = graft(merge, view, grafts, root_for(merge, &group), tally->key.node);
        merged_tree_add_samples(merge->tree, node, tally->amount.samples, tally->amount.weight);
        slice_check_size(merge->slice, merged_tree_node_count(merge->tree));
    }
}

MergedTree *slice_tree(Slice *slice, const EventCoverage *event, const Grouping *grouping,
                       SampleTotal *total, GError **error)
{
    g_autoptr(Scan) scan = scan_new(slice, grouping);
    g_autoptr(MergedTree) tree = merged_tree_new();
    g_autoptr(TupleTable) roots = TUPLE_TABLE_NEW(RootEntry);
    g_autoptr(TupleTable) frames = TUPLE_TABLE_NEW(FrameEntry);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    Merge merge = {slice, grouping, scan, tree, roots, frames, path};

    *total = scan_run(scan, event, merge_tallies, &merge);
    return sql_check(slice->sql, error) ? g_steal_pointer(&tree) : NULL;
}
