#include "cli/charts/flame_layout.h"

#include <string.h>

// What one node adds to a box. A box of a forward graph has one part, and a box of a reversed graph
// has one for each stack that passes through it.
typedef struct {
    uint32_t node;
    uint32_t rank; // of its frame
    double values[FLAME_SIDES];
} BoxPart;

// The links are node numbers, where 0 means none.
typedef struct {
    uint32_t first_child;
    uint32_t next_sibling;
    double totals[FLAME_SIDES];
} LayoutSubtree;

typedef struct {
    const Flame *flame;
    uint32_t *ranks; // by frame: its place in the order of names
    LayoutSubtree *subtrees;
    double width_min;
    GArray *boxes;
    GQueue below; // for each box not yet divided, a GArray of the BoxParts that go below it
} FlameLayout;

double flame_box_width(const FlameBox *box)
{
    return box->values[FLAME_NEW] + box->values[FLAME_BASE];
}

static const FlameNode *node_at(const FlameLayout *layout, uint32_t node)
{
    return tuple_table_at(layout->flame->nodes, node);
}

static int compare_frames(const void *left, const void *right, void *context)
{
    const Flame *flame = context;
    const FlameFrame *a = tuple_table_at(flame->frames, *(const uint32_t *)left);
    const FlameFrame *b = tuple_table_at(flame->frames, *(const uint32_t *)right);

    return strcmp(string_table_at(flame->strings, a->key.name),
                  string_table_at(flame->strings, b->key.name));
}

static uint32_t *rank_frames(const Flame *flame)
{
    uint32_t count = tuple_table_count(flame->frames);
    g_autofree uint32_t *order = g_new(uint32_t, count);
    uint32_t *ranks = g_new(uint32_t, count);

    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
    }
    qsort_r(order, count, sizeof *order, compare_frames, (void *)flame);
    for (uint32_t i = 0; i < count; i++) {
        ranks[order[i]] = i;
    }
    return ranks;
}

static double self_value(const FlameLayout *layout, uint32_t node, int side)
{
    return (double)node_at(layout, node)->self[side] * layout->flame->input.sides[side].scale;
}

static void add_up(FlameLayout *layout)
{
    for (uint32_t node = tuple_table_count(layout->flame->nodes); node-- > 0;) {
        LayoutSubtree *subtree = &layout->subtrees[node];

        subtree->totals[FLAME_NEW] += self_value(layout, node, FLAME_NEW);
        subtree->totals[FLAME_BASE] += self_value(layout, node, FLAME_BASE);
        if (node > 0) {
            LayoutSubtree *parent = &layout->subtrees[node_at(layout, node)->key.parent];

            parent->totals[FLAME_NEW] += subtree->totals[FLAME_NEW];
            parent->totals[FLAME_BASE] += subtree->totals[FLAME_BASE];
            subtree->next_sibling = parent->first_child;
            parent->first_child = node;
        }
    }
}

// The root is skipped, because it has only the first box, which is placed separately.
static void add_part(const FlameLayout *layout, GArray *parts, uint32_t node, const double *values)
{
    BoxPart part = {node, layout->ranks[node_at(layout, node)->key.frame], {values[0], values[1]}};

    if (node > 0 && values[FLAME_NEW] + values[FLAME_BASE] > 0) {
        g_array_append_val(parts, part);
    }
}

static void add_parts_below(const FlameLayout *layout, GArray *below, const BoxPart *part)
{
    if (!layout->flame->input.is_reversed) {
        for (uint32_t child = layout->subtrees[part->node].first_child; child != 0;
             child = layout->subtrees[child].next_sibling) {
            add_part(layout, below, child, layout->subtrees[child].totals);
        }
    } else if (part->node > 0) {
        add_part(layout, below, node_at(layout, part->node)->key.parent, part->values);
    } else {
        for (uint32_t node = 1; node < tuple_table_count(layout->flame->nodes); node++) {
            double self[] = {self_value(layout, node, FLAME_NEW),
                             self_value(layout, node, FLAME_BASE)};
            add_part(layout, below, node, self);
        }
    }
}

// Adds a box for the parts if it is wide enough to draw. Returns its width in either case.
static double place(FlameLayout *layout, const BoxPart *parts, size_t count, uint32_t depth,
                    double start)
{
    FlameBox box = {node_at(layout, parts->node)->key.frame, depth, start};

    for (size_t i = 0; i < count; i++) {
        box.values[FLAME_NEW] += parts[i].values[FLAME_NEW];
        box.values[FLAME_BASE] += parts[i].values[FLAME_BASE];
    }
    if (flame_box_width(&box) >= layout->width_min) {
        GArray *below = g_array_new(false, false, sizeof(BoxPart));

        for (size_t i = 0; i < count; i++) {
            add_parts_below(layout, below, &parts[i]);
        }
        g_array_append_val(layout->boxes, box);
        g_queue_push_tail(&layout->below, below);
    }
    return flame_box_width(&box);
}

static int compare_parts(const void *left, const void *right)
{
    const BoxPart *a = left;
    const BoxPart *b = right;

    return (a->rank > b->rank) - (a->rank < b->rank);
}

static void divide(FlameLayout *layout, FlameBox box)
{
    g_autoptr(GArray) below = g_queue_pop_head(&layout->below);
    const BoxPart *parts = (const void *)below->data;

    g_array_sort(below, compare_parts);
    for (size_t first = 0, end = 0; first < below->len; first = end) {
        while (end < below->len && parts[end].rank == parts[first].rank) {
            end++;
        }
        box.start += place(layout, &parts[first], end - first, box.depth + 1, box.start);
    }
}

GArray *flame_lay_out(const Flame *flame, double share_min)
{
    g_autofree uint32_t *ranks = rank_frames(flame);
    g_autofree LayoutSubtree *subtrees = g_new0(LayoutSubtree, tuple_table_count(flame->nodes));
    FlameLayout layout = {flame, ranks, subtrees,
                          .boxes = g_array_new(false, false, sizeof(FlameBox))};

    add_up(&layout);
    BoxPart root = {.values = {subtrees->totals[FLAME_NEW], subtrees->totals[FLAME_BASE]}};
    layout.width_min = share_min * place(&layout, &root, 1, 0, 0);
    for (size_t i = 0; i < layout.boxes->len; i++) {
        divide(&layout, g_array_index(layout.boxes, FlameBox, i));
    }
    return layout.boxes;
}
