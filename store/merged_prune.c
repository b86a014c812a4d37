// Cuts a merged tree down to its heaviest stacks.
#include "store/merged_tree.h"

// A node stays if its rank is above the cut. Ranks go by the weight that passes through a node, and
// then by its number, so that a parent outranks its children. These are by node.
typedef struct {
    uint32_t count;
    uint64_t *ranks;        // 0 for what is pruned already
    uint64_t *own_ranks;    // the same, but 0 unless a stack ends at the node
    uint64_t *lowest_below; // among its children; its own rank if it has none
} NodeRanking;

static void ranking_clear(NodeRanking *ranking)
{
    g_free(ranking->lowest_below);
    g_free(ranking->own_ranks);
    g_free(ranking->ranks);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NodeRanking, ranking_clear)

static uint64_t rank_of(double weight, uint32_t node)
{
    float rough = (float)MIN(weight, G_MAXFLOAT);
    uint32_t bits = 0;

    memcpy(&bits, &rough, sizeof bits);
    return (uint64_t)bits << 32 | ~node;
}

static NodeRanking rank_nodes(const MergedTree *tree)
{
    uint32_t count = merged_tree_node_count(tree);
    NodeRanking ranking = {count, g_new(uint64_t, count + 1), g_new0(uint64_t, count + 1),
                           g_new(uint64_t, count + 1)};
    g_autofree double *weights = g_new0(double, count + 1);

    memset(ranking.lowest_below, 0xff, (count + 1) * sizeof(uint64_t));
    for (uint32_t i = count; i > 0; i--) {
        const MergedNode *node = merged_tree_node(tree, i);
        uint64_t *lowest = &ranking.lowest_below[node->key.parent];
        weights[i] += (double)node->weight;
        weights[node->key.parent] += weights[i];
        ranking.ranks[i] = merged_tree_is_pruned(tree, i) ? 0 : rank_of(weights[i], i);
        ranking.own_ranks[i] = node->samples > 0 ? ranking.ranks[i] : 0;
        *lowest = MIN(*lowest, ranking.ranks[i]);
    }
    ranking.ranks[0] = UINT64_MAX;
    return ranking;
}

// A node that stays has a stack of its own if one ends there, and a pruned one if a child goes.
static size_t stacks_left(const NodeRanking *ranking, uint64_t cut)
{
    size_t stacks = 0;

    for (size_t i = 0; i <= ranking->count; i++) {
        stacks += (ranking->own_ranks[i] > cut) +
                  ((ranking->ranks[i] > cut) & (ranking->lowest_below[i] <= cut));
    }
    return stacks;
}

static uint64_t lowest_cut(const NodeRanking *ranking, size_t stacks_max)
{
    uint64_t low = 0; // leaves too many
    uint64_t high = INT64_MAX;

    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        size_t stacks = stacks_left(ranking, middle);
        *(stacks > stacks_max ? &low : &high) = middle;
        if (stacks == stacks_max) {
            break;
        }
    }
    return high;
}

bool merged_tree_prune(MergedTree *tree, size_t stacks_max)
{
    g_auto(NodeRanking) ranking = rank_nodes(tree);

    if (stacks_left(&ranking, 0) <= stacks_max) {
        return false;
    }
    uint64_t cut = lowest_cut(&ranking, stacks_max);
    g_autoptr(GArray) old = merged_tree_take_nodes(tree);
    g_autofree uint32_t *copies = g_new0(uint32_t, ranking.count + 1);
    for (uint32_t i = 1; i <= ranking.count; i++) {
        const MergedNode *node = &g_array_index(old, MergedNode, i - 1);
        uint32_t parent = copies[node->key.parent];
        if (ranking.ranks[i] > cut) {
            copies[i] = merged_tree_add_node(tree, parent, node->key.frame);
        } else {
            copies[i] = ranking.ranks[node->key.parent] > cut ? merged_tree_add_pruned(tree, parent)
                                                              : parent;
        }
        merged_tree_add_samples(tree, copies[i], node->samples, node->weight);
    }
    return true;
}
