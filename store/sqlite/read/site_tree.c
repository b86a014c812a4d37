#include "store/sqlite/read/site_tree.h"

#include "base/flat_map.h"
#include "base/tuple_table.h"

// A stored node, with the list of the calls that lead to it.
typedef struct {
    uint32_t node;
    uint32_t list;
    uint32_t caller_frame; // here: its parent's frame, with the site of the call
} CalledNode;

// The frames are the stored ones, which have no site; those again, as callers of an inlined frame
// at an unknown site; and then one for each stored site.
struct SiteTree {
    Sql *sql;
    Tree stored;
    uint32_t *depths; // by stored node
    FlatMap calls;    // by caller, callee and ordinal: a site. The ordinal 0 gives their count

    Tree tree;
    GArray *nodes;
    TupleTable *lists; // BlobCall: those of all blobs, each once
    FlatMap callers;   // by stored node and list: the node here that calls it
    FlatMap leaves;    // by parent and frame
    GArray *path;      // CalledNode
};

static uint32_t frame_of_site(const SiteTree *tree, uint32_t site)
{
    return 2 * tree->stored.frame_count + site;
}

static bool is_inlined(const SiteTree *tree, uint32_t stored_frame)
{
    return tree->stored.frames[stored_frame].function != tree->stored.frames[stored_frame].owner;
}

static void list_frames(SiteTree *tree)
{
    const Tree *stored = &tree->stored;
    uint32_t site_count = stored->site_count + stored->call_count;
    TreeFrame *frames = g_new(TreeFrame, frame_of_site(tree, site_count) + 1);

    memcpy(frames, stored->frames, (stored->frame_count + 1) * sizeof *frames);
    memcpy(frames + stored->frame_count + 1, frames + 1, stored->frame_count * sizeof *frames);
    for (uint32_t number = 1; number <= site_count; number++) {
        const TreeSite *site = &stored->sites[number];
        frames[frame_of_site(tree, number)] = frames[site->frame];
        if (number > stored->site_count) {
            uint32_t ordinal = ++*FLAT_MAP_PUT(&tree->calls, site->frame, site->callee, 0);
            *FLAT_MAP_PUT(&tree->calls, site->frame, site->callee, ordinal) = number;
        }
    }
    tree->tree = (Tree){stored->id, frames, .frame_count = frame_of_site(tree, site_count)};
}

SiteTree *site_tree_new(Sql *sql, const Tree *stored)
{
    SiteTree *tree = g_new(SiteTree, 1);

    *tree = (SiteTree){
        .sql = sql,
        .stored = *stored,
        .depths = g_new0(uint32_t, stored->node_count + 1),
        .calls = flat_map_new(3),
        .nodes = g_array_new(false, true, sizeof(TreeNode)),
        .lists = tuple_table_new(sizeof(BlobCall), sizeof(BlobCall)),
        .path = g_array_new(false, false, sizeof(CalledNode)),
    };
    for (uint32_t node = 1; node <= stored->node_count; node++) {
        tree->depths[node] = tree->depths[stored->nodes[node].parent] + 1;
    }
    list_frames(tree);
    site_tree_reset(tree);
    return tree;
}

void site_tree_free(SiteTree *tree)
{
    g_array_unref(tree->path);
    flat_map_clear(&tree->leaves);
    flat_map_clear(&tree->callers);
    tuple_table_free(tree->lists);
    g_array_unref(tree->nodes);
    g_free(tree->tree.frames);
    flat_map_clear(&tree->calls);
    g_free(tree->depths);
    g_free(tree);
}

void site_tree_reset(SiteTree *tree)
{
    flat_map_clear(&tree->leaves);
    flat_map_clear(&tree->callers);
    tree->leaves = flat_map_new(2);
    tree->callers = flat_map_new(2);
    tuple_table_clear(tree->lists);
    tree->tree.nodes = (TreeNode *)g_array_set_size(tree->nodes, 1)->data;
    tree->tree.node_count = 0;
}

const Tree *site_tree_nodes(const SiteTree *tree)
{
    return &tree->tree;
}

uint32_t site_tree_site(const SiteTree *tree, uint32_t frame)
{
    return frame - MIN(frame, frame_of_site(tree, 0));
}

bool site_tree_calls_inlined(const SiteTree *tree, uint32_t frame)
{
    uint32_t site = site_tree_site(tree, frame);

    return site != 0 ? is_inlined(tree, tree->stored.sites[site].callee)
                     : frame > tree->stored.frame_count;
}

static uint32_t add_node(SiteTree *tree, uint32_t parent, uint32_t frame)
{
    TreeNode node = {frame, parent};

    tree->tree.nodes = (TreeNode *)g_array_append_val(tree->nodes, node)->data;
    return ++tree->tree.node_count;
}

// Fills in how the node was called, and gives its parent.
static CalledNode step_up(SiteTree *tree, CalledNode *called)
{
    const TreeNode *nodes = tree->stored.nodes;
    CalledNode parent = {nodes[called->node].parent, called->list};
    uint32_t ordinal = 1;

    called->caller_frame = nodes[parent.node].frame;
    if (called->list == CALLS_UNKNOWN) {
        called->caller_frame +=
            is_inlined(tree, nodes[called->node].frame) ? tree->stored.frame_count : 0;
        return parent;
    }
    if (called->list >= CALLS_LISTED) {
        const BlobCall *last = tuple_table_at(tree->lists, called->list - CALLS_LISTED);
        if (last->depth == tree->depths[called->node] && last->ordinal != 0) {
            ordinal = last->ordinal;
            parent.list = last->previous;
        }
    }
    uint32_t site =
        FLAT_MAP_GET(&tree->calls, called->caller_frame, nodes[called->node].frame, ordinal);
    if (site == 0) {
        sql_fail_damaged(tree->sql, "a call site is missing");
        return parent;
    }
    called->caller_frame = frame_of_site(tree, site);
    return parent;
}

// The node here that calls a stored one. It climbs to the first whose caller is known already, and
// adds the callers on the way back down.
static uint32_t find_caller(SiteTree *tree, CalledNode called)
{
    uint32_t caller = 0;

    g_array_set_size(tree->path, 0);
    while (tree->depths[called.node] > 1 &&
           (caller = FLAT_MAP_GET(&tree->callers, called.node, called.list)) == 0) {
        CalledNode parent = step_up(tree, &called);
        g_array_append_val(tree->path, called);
        called = parent;
    }
    for (size_t i = tree->path->len; i-- > 0;) {
        called = g_array_index(tree->path, CalledNode, i);
        caller = add_node(tree, caller, called.caller_frame);
        *FLAT_MAP_PUT(&tree->callers, called.node, called.list) = caller;
    }
    return caller;
}

// By the blob's numbers of lists.
static uint32_t *share_lists(SiteTree *tree, const GArray *calls)
{
    uint32_t *lists = g_new(uint32_t, CALLS_LISTED + calls->len);

    lists[CALLS_UNKNOWN] = CALLS_UNKNOWN;
    lists[CALLS_USUAL] = CALLS_USUAL;
    for (size_t i = 0; i < calls->len; i++) {
        BlobCall call = g_array_index(calls, BlobCall, i);
        call.previous = lists[call.previous];
        lists[CALLS_LISTED + i] = CALLS_LISTED + tuple_table_intern(tree->lists, &call, NULL);
    }
    return lists;
}

static uint32_t add_stack(SiteTree *tree, const Blob *blob, size_t row, uint32_t list)
{
    const Tree *stored = &tree->stored;
    uint32_t frame = blob->leaf[row] <= stored->frame_count ? (uint32_t)blob->leaf[row] : 0;
    uint32_t node = ordinals_find(&stored->node_ordinals, frame, blob->stack[row]);
    uint32_t site = ordinals_find(&stored->site_ordinals, frame, blob->site[row]);

    if (node == 0 || (site == 0 && blob->site[row] != 0)) {
        sql_fail_damaged(tree->sql, node == 0 ? "a stack is missing" : "a site is missing");
        return 0;
    }
    TreeNode leaf = {site != 0 ? frame_of_site(tree, site) : frame,
                     find_caller(tree, (CalledNode){node, list})};
    uint32_t *number = FLAT_MAP_PUT(&tree->leaves, leaf.parent, leaf.frame);
    return *number = *number ?: add_node(tree, leaf.parent, leaf.frame);
}

void site_tree_add(SiteTree *tree, Blob *blob, uint64_t skipped)
{
    g_autofree uint32_t *lists = share_lists(tree, blob->listed_calls);

    for (size_t i = 0; i < blob->count; i++) {
        blob->stack[i] =
            blob->task[i] != skipped ? add_stack(tree, blob, i, lists[blob->calls[i]]) : 0;
    }
}
