#include "aggregator/store/sqlite/format/tree.h"

#include "aggregator/store/sqlite/format/chunks.h"

#include "base/large_memory.h"

enum {
    NODES_AT_ONCE = 2048
};

typedef struct {
    Tree *tree;
    size_t room;
    TreeSite *latest_sites; // by frame
} Reading;

// Room for the items so far, the blank one and `more`. A damaged file could claim any total.
static void *make_room(Reading *reading, void *items, size_t size, size_t count, size_t more)
{
    if (count + more < reading->room) {
        return items;
    }
    reading->room = 4 * (count + more + 1);
    return prefer_huge_pages(g_realloc_n(items, reading->room, size), reading->room * size);
}

static bool read_frames(void *context, Cursor *columns, uint32_t count)
{
    Tree *tree = ((Reading *)context)->tree;

    tree->frames = make_room(context, tree->frames, sizeof(TreeFrame), tree->frame_count, count);
    for (uint32_t i = 0; i < count; i++) {
        TreeFrame *frame = &tree->frames[++tree->frame_count];
        frame->function = (uint32_t)cursor_difference(&columns[FRAME_FUNCTION], frame[-1].function);
        frame->owner = (uint32_t)cursor_difference(&columns[FRAME_OWNER], frame->function);
        frame->is_truncated = cursor_varint(&columns[FRAME_TRUNCATED]) != 0;
    }
    return true;
}

static bool read_nodes(void *context, Cursor *columns, uint32_t count)
{
    Tree *tree = ((Reading *)context)->tree;
    uint64_t backs[NODES_AT_ONCE];
    uint64_t frames[NODES_AT_ONCE];

    tree->nodes = make_room(context, tree->nodes, sizeof(TreeNode), tree->node_count, count);
    for (uint32_t some = 0; count > 0; count -= some) {
        uint32_t number = tree->node_count;
        bool is_sound = true;
        some = MIN(count, NODES_AT_ONCE);
        cursor_varints(&columns[NODE_PARENT], backs, some);
        cursor_varints(&columns[NODE_FRAME], frames, some);
        for (uint32_t i = 0; i < some; i++) {
            is_sound &= (backs[i] - 1 <= number) & (frames[i] - 1 < tree->frame_count);
            number++;
            tree->nodes[number] = (TreeNode){(uint32_t)frames[i], number - (uint32_t)backs[i]};
        }
        if (!is_sound) {
            return false;
        }
        tree->node_count = number;
    }
    return true;
}

static bool read_sites(void *context, Cursor *columns, uint32_t count)
{
    Reading *reading = context;
    Tree *tree = reading->tree;

    tree->sites = make_room(context, tree->sites, sizeof(TreeSite), tree->site_count, count);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t frame =
            cursor_difference(&columns[SITE_FRAME], tree->sites[tree->site_count].frame);
        if (frame - 1 >= tree->frame_count) {
            return false;
        }
        TreeSite *site = &reading->latest_sites[frame];
        site->frame = (uint32_t)frame;
        site->address = cursor_difference(&columns[SITE_ADDRESS], site->address);
        site->build_id = (uint32_t)cursor_difference(&columns[SITE_BUILD_ID], site->build_id);
        site->file = (uint32_t)cursor_difference(&columns[SITE_FILE], site->file);
        site->line = (uint32_t)cursor_difference(&columns[SITE_LINE], site->line);
        tree->sites[++tree->site_count] = *site;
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
        ordinals.items[++ordinals.starts[frames[item * stride] + 1]] = item;
    }
    return ordinals;
}

Tree tree_read(Sql *sql, int64_t id, bool with_nodes, bool with_sites)
{
    Tree tree = {id, g_new0(TreeFrame, 1), g_new0(TreeNode, 1), g_new0(TreeSite, 1)};

    chunks_read(sql, id, PART_FRAMES, read_frames, &(Reading){&tree});
    if (with_nodes) {
        chunks_read(sql, id, PART_NODES, read_nodes, &(Reading){&tree});
        tree.node_ordinals = number_by_frame(&tree, tree.nodes, sizeof(TreeNode), tree.node_count);
    }
    if (with_sites) {
        g_autofree TreeSite *latest_sites = g_new0(TreeSite, tree.frame_count + 1);
        chunks_read(sql, id, PART_SITES, read_sites, &(Reading){&tree, 0, latest_sites});
        tree.site_ordinals = number_by_frame(&tree, tree.sites, sizeof(TreeSite), tree.site_count);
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

void tree_delete(Sql *sql, int64_t id)
{
    SQL_RUN(sql, "DELETE FROM chunks WHERE tree = ?", sql_int(id));
    SQL_RUN(sql, "DELETE FROM trees WHERE id = ?", sql_int(id));
}
