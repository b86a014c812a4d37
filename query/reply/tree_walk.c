#include "query/reply/tree_walk.h"

#include <string.h>

// Node 0 is the parent of all roots. In the two links, 0 means none.
typedef struct {
    Sum weight;
    uint64_t samples;
    uint32_t first_child;
    uint32_t next_sibling;
} WalkNode;

struct TreeWalk {
    const Pfleet__Tree *tree;
    WalkNode *nodes;
    uint32_t next;
    uint32_t depth;
};

static uint32_t parent_of(const TreeWalk *walk, uint32_t node)
{
    return walk->tree->parent[node - 1];
}

static const Pfleet__Frame *frame_of(const TreeWalk *walk, uint32_t node)
{
    return walk->tree->frames[walk->tree->frame[node - 1] - 1];
}

static Sum self_weight_of(const TreeWalk *walk, uint32_t node)
{
    return (Sum)walk->tree->weight_high[node - 1] << 64 | walk->tree->weight_low[node - 1];
}

static void add_up(TreeWalk *walk)
{
    for (uint32_t number = (uint32_t)walk->tree->n_parent; number > 0; number--) {
        WalkNode *node = &walk->nodes[number];
        WalkNode *parent = &walk->nodes[parent_of(walk, number)];

        node->weight += self_weight_of(walk, number);
        node->samples += walk->tree->samples[number - 1];
        parent->weight += node->weight;
        parent->samples += node->samples;
    }
}

// Puts siblings together, heaviest first, ties by name.
static int compare_nodes(const void *left, const void *right, void *context)
{
    const TreeWalk *walk = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;

    if (parent_of(walk, a) != parent_of(walk, b)) {
        return parent_of(walk, a) < parent_of(walk, b) ? -1 : 1;
    }
    if (walk->nodes[a].weight != walk->nodes[b].weight) {
        return walk->nodes[a].weight > walk->nodes[b].weight ? -1 : 1;
    }
    int by_name = strcmp(frame_of(walk, a)->name, frame_of(walk, b)->name);
    return by_name != 0 ? by_name : strcmp(frame_of(walk, a)->dso, frame_of(walk, b)->dso);
}

static void link_siblings(TreeWalk *walk, Sum weight_min, uint32_t fan_max)
{
    g_autoptr(GArray) sorted = g_array_new(false, false, sizeof(uint32_t));
    uint32_t rank = 0;

    for (uint32_t number = 1; number <= walk->tree->n_parent; number++) {
        if (walk->nodes[number].weight >= weight_min) {
            g_array_append_val(sorted, number);
        }
    }
    g_array_sort_with_data(sorted, compare_nodes, walk);

    const uint32_t *order = (const void *)sorted->data;
    for (size_t i = 0; i < sorted->len; i++) {
        uint32_t parent = parent_of(walk, order[i]);

        rank = i > 0 && parent_of(walk, order[i - 1]) == parent ? rank + 1 : 0;
        if (rank == 0) {
            walk->nodes[parent].first_child = order[i];
        } else if (fan_max == 0 || rank < fan_max) {
            walk->nodes[order[i - 1]].next_sibling = order[i];
        }
    }
}

TreeWalk *tree_walk_new(const Pfleet__Tree *tree, Sum weight_min, uint32_t fan_max)
{
    TreeWalk *walk = g_new0(TreeWalk, 1);

    walk->tree = tree;
    walk->nodes = g_new0(WalkNode, tree->n_parent + 1);
    add_up(walk);
    link_siblings(walk, weight_min, fan_max);
    walk->next = walk->nodes[0].first_child;
    return walk;
}

void tree_walk_free(TreeWalk *walk)
{
    g_free(walk->nodes);
    g_free(walk);
}

static void step_past(TreeWalk *walk, uint32_t number)
{
    if (walk->nodes[number].first_child != 0) {
        walk->next = walk->nodes[number].first_child;
        walk->depth++;
        return;
    }
    while (walk->depth > 0 && walk->nodes[number].next_sibling == 0) {
        number = parent_of(walk, number);
        walk->depth--;
    }
    walk->next = walk->nodes[number].next_sibling;
}

bool tree_walk_next(TreeWalk *walk, Branch *branch)
{
    uint32_t number = walk->next;
    const WalkNode *node = &walk->nodes[number];

    if (number == 0) {
        return false;
    }
    *branch = (Branch){
        .frame = frame_of(walk, number),
        .frame_index = walk->tree->frame[number - 1] - 1,
        .depth = walk->depth,
        .is_first = walk->nodes[parent_of(walk, number)].first_child == number,
        .is_last = node->next_sibling == 0,
        .self_samples = walk->tree->samples[number - 1],
        .self_weight = self_weight_of(walk, number),
        .samples = node->samples,
        .weight = node->weight,
    };
    step_past(walk, number);
    return true;
}

char *branch_draw_lines(PathBuffer *path, const Branch *branch)
{
    bool forks =
        branch->depth == 1 || (branch->depth > 1 && !(branch->is_first && branch->is_last));

    path_buffer_enter(path, branch->depth);
    if (!forks) {
        return g_strdup(path->text->str);
    }
    char *lines = g_strconcat(path->text->str, branch->is_last ? "└─ " : "├─ ", NULL);
    g_string_append(path->text, branch->is_last ? "   " : "│  ");
    return lines;
}
