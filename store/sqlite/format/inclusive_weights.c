#include "store/sqlite/format/inclusive_weights.h"

// A node that some stack passes through. The first is the root, and a parent comes first.
typedef struct {
    uint32_t node;
    uint32_t parent;
    uint32_t key;
    uint64_t keys_above[2]; // a Bloom filter, which spares most searches for recursion
    Amount amount;
} VisitedNode;

struct InclusiveWeights {
    const Tree *tree;
    const uint32_t *keys;
    uint32_t *visits_by_node;
    GArray *visits;
};

InclusiveWeights *inclusive_weights_new(const Tree *tree, const uint32_t *keys)
{
    InclusiveWeights *inclusive = g_new(InclusiveWeights, 1);

    *inclusive =
        (InclusiveWeights){tree, keys, g_new0(uint32_t, tree->node_count + 1),
                           g_array_set_size(g_array_new(false, true, sizeof(VisitedNode)), 1)};
    return inclusive;
}

void inclusive_weights_free(InclusiveWeights *inclusive)
{
    g_array_unref(inclusive->visits);
    g_free(inclusive->visits_by_node);
    g_free(inclusive);
}

static uint64_t key_bit(uint32_t key, size_t half)
{
    return UINT64_C(1) << (key * UINT64_C(0x9e3779b97f4a7c15) >> (half == 0 ? 58 : 52) & 63);
}

// Adds the node, and those above it that no stack has passed through yet.
static void extend(InclusiveWeights *inclusive, uint32_t leaf)
{
    const TreeNode *nodes = inclusive->tree->nodes;
    uint32_t first = inclusive->visits->len;
    uint32_t end = first;
    uint32_t known = leaf;

    for (; known != 0 && inclusive->visits_by_node[known] == 0; known = nodes[known].parent) {
        end++;
    }
    VisitedNode *visits = (VisitedNode *)g_array_set_size(inclusive->visits, end)->data;
    for (uint32_t node = leaf, at = end; at-- > first; node = nodes[node].parent) {
        visits[at].node = node;
        visits[at].parent = at > first ? at - 1 : inclusive->visits_by_node[known];
        visits[at].key = inclusive->keys[nodes[node].frame];
        inclusive->visits_by_node[node] = at;
    }
    for (uint32_t at = first; at < end; at++) {
        const VisitedNode *parent = &visits[visits[at].parent];
        for (size_t half = 0; half < 2; half++) {
            visits[at].keys_above[half] = parent->keys_above[half] | key_bit(parent->key, half);
        }
    }
}

void inclusive_weights_add(InclusiveWeights *inclusive, uint32_t node, const Amount *amount)
{
    if (inclusive->visits_by_node[node] == 0) {
        extend(inclusive, node);
    }
    amount_add(
        &g_array_index(inclusive->visits, VisitedNode, inclusive->visits_by_node[node]).amount,
        amount);
}

static bool may_recur_above(const VisitedNode *visited, uint32_t key)
{
    return (visited->keys_above[0] & key_bit(key, 0)) != 0 &&
           (visited->keys_above[1] & key_bit(key, 1)) != 0;
}

// A recursive function counts once for a stack: at its outermost frame.
static bool is_outermost(const VisitedNode *visits, const VisitedNode *visited)
{
    for (const VisitedNode *at = visited; at->parent != 0 && may_recur_above(at, visited->key);) {
        at = &visits[at->parent];
        if (at->key == visited->key) {
            return false;
        }
    }
    return true;
}

void inclusive_weights_finish(InclusiveWeights *inclusive, InclusiveWeightSink sink, void *context)
{
    VisitedNode *visits = (VisitedNode *)inclusive->visits->data;

    for (VisitedNode *visited = visits + inclusive->visits->len - 1; visited > visits; visited--) {
        amount_add(&visits[visited->parent].amount, &visited->amount);
        if (is_outermost(visits, visited)) {
            sink(context, inclusive->tree->nodes[visited->node].frame, &visited->amount);
        }
        inclusive->visits_by_node[visited->node] = 0;
    }
    g_array_set_size(inclusive->visits, 1);
}
