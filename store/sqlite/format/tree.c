#include "store/sqlite/format/tree.h"

#include "store/sqlite/format/chunks.h"

#include "base/large_memory.h"

enum {
    LOOK_AHEAD = 24
};

typedef struct {
    Tree *tree;
    uint32_t expected;      // items in all
    TreeSite *latest_sites; // by frame; NULL for calls
} TreeReading;

static bool read_frames(void *context, uint64_t *const *columns, uint32_t count)
{
    const TreeReading *reading = context;
    Tree *tree = reading->tree;

    if (count > reading->expected - tree->frame_count) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        TreeFrame *frame = &tree->frames[++tree->frame_count];
        frame->function =
            (uint32_t)unfold_difference(columns[FRAME_FUNCTION][i], frame[-1].function);
        frame->owner = (uint32_t)unfold_difference(columns[FRAME_OWNER][i], frame->function);
        frame->is_truncated = columns[FRAME_TRUNCATED][i] != 0;
    }
    return true;
}

static bool read_nodes(void *context, uint64_t *const *columns, uint32_t count)
{
    const TreeReading *reading = context;
    Tree *tree = reading->tree;
    const uint64_t *backs = columns[NODE_PARENT];
    const uint64_t *frames = columns[NODE_FRAME];
    TreeNode *nodes = tree->nodes;
    uint32_t frame_count = tree->frame_count;
    uint32_t first = tree->node_count + 1;
    bool is_sound = true;

    if (count > reading->expected - tree->node_count) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        is_sound &= (backs[i] - 1 < first + i) & (frames[i] - 1 < frame_count);
        nodes[first + i] = (TreeNode){(uint32_t)frames[i], first + i - (uint32_t)backs[i]};
    }
    tree->node_count += is_sound ? count : 0;
    return is_sound;
}

static bool read_sites(void *context, uint64_t *const *columns, uint32_t count)
{
    const TreeReading *reading = context;
    Tree *tree = reading->tree;
    bool are_calls = reading->latest_sites == NULL;
    uint32_t *part_count = are_calls ? &tree->call_count : &tree->site_count;

    for (uint32_t i = 0; i < count; i++) {
        TreeSite *last = &tree->sites[*part_count > 0 ? tree->site_count + tree->call_count : 0];
        uint64_t frame = unfold_difference(columns[SITE_FRAME][i], last->frame);
        if (frame - 1 >= tree->frame_count || *part_count == reading->expected) {
            return false;
        }
        const TreeSite *base = are_calls ? last : &reading->latest_sites[frame];
        TreeSite site = {
            .frame = (uint32_t)frame,
            .build_id = (uint32_t)unfold_difference(columns[SITE_BUILD_ID][i], base->build_id),
            .file = (uint32_t)unfold_difference(columns[SITE_FILE][i], base->file),
            .line = (uint32_t)unfold_difference(columns[SITE_LINE][i], base->line),
            .address = unfold_difference(columns[SITE_ADDRESS][i], base->address),
            .start_line =
                (uint32_t)unfold_difference(columns[SITE_START_LINE][i], base->start_line),
            .callee = (uint32_t)unfold_difference(columns[SITE_CALLEE][i], base->callee),
        };
        if (site.callee > tree->frame_count) {
            return false;
        }
        ++*part_count;
        tree->sites[tree->site_count + tree->call_count] = site;
        if (!are_calls) {
            reading->latest_sites[frame] = site;
        }
    }
    return true;
}

// A counting sort of items whose first member is their frame.
static Ordinals number_by_frame(const Tree *tree, const void *items, size_t size, uint32_t count)
{
    Ordinals ordinals = {g_new0(uint32_t, tree->frame_count + 3), LARGE_NEW0(uint32_t, count + 1)};
    const uint32_t *frames = items;
    size_t stride = size / sizeof *frames;

    for (size_t item = 1; item <= count; item++) {
        ordinals.starts[frames[item * stride] + 2]++;
    }
    for (size_t frame = 0; frame <= tree->frame_count; frame++) {
        ordinals.starts[frame + 2] += ordinals.starts[frame + 1];
    }
    for (uint32_t item = 1; item <= count; item++) {
        uint32_t ahead = frames[MIN(item + LOOK_AHEAD, count) * stride];
        __builtin_prefetch(&ordinals.items[ordinals.starts[ahead + 1] + 1], 1);
        ordinals.items[++ordinals.starts[frames[item * stride] + 1]] = item;
    }
    return ordinals;
}

static void read_sites_and_calls(Sql *sql, Tree *tree, bool with_calls)
{
    g_autofree TreeSite *latest_sites = g_new0(TreeSite, tree->frame_count + 1);
    TreeReading sites = {tree, chunks_item_count(sql, tree->id, PART_SITES), latest_sites};
    TreeReading calls = {tree, with_calls ? chunks_item_count(sql, tree->id, PART_CALLS) : 0};

    tree->sites = LARGE_NEW0(TreeSite, sites.expected + calls.expected + 1);
    chunks_read(sql, tree->id, PART_SITES, read_sites, &sites);
    tree->site_ordinals = number_by_frame(tree, tree->sites, sizeof(TreeSite), tree->site_count);
    if (with_calls) {
        chunks_read(sql, tree->id, PART_CALLS, read_sites, &calls);
    }
}

Tree tree_read(Sql *sql, int64_t id, unsigned parts)
{
    Tree tree = {id};
    TreeReading reading = {&tree, chunks_item_count(sql, id, PART_FRAMES)};

    tree.frames = g_new0(TreeFrame, reading.expected + 1);
    chunks_read(sql, id, PART_FRAMES, read_frames, &reading);
    if ((parts & TREE_NODES) != 0) {
        reading.expected = chunks_item_count(sql, id, PART_NODES);
        tree.nodes = LARGE_NEW0(TreeNode, reading.expected + 1);
        chunks_read(sql, id, PART_NODES, read_nodes, &reading);
        tree.node_ordinals = number_by_frame(&tree, tree.nodes, sizeof(TreeNode), tree.node_count);
    }
    if ((parts & TREE_SITES) != 0) {
        read_sites_and_calls(sql, &tree, parts == TREE_WHOLE);
    }
    return tree;
}

void tree_clear(Tree *tree)
{
    g_free(tree->site_ordinals.items);
    g_free(tree->site_ordinals.starts);
    g_free(tree->node_ordinals.items);
    g_free(tree->node_ordinals.starts);
    g_free(tree->sites);
    g_free(tree->nodes);
    g_free(tree->frames);
    *tree = (Tree){0};
}
