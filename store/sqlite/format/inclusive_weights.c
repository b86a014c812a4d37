#include "store/sqlite/format/inclusive_weights.h"

// A node that some stack passes through. Step 0 is the root, and a parent comes first.
typedef struct {
    uint32_t node;
    uint32_t parent;
    uint32_t key;
    uint64_t keys_above[2]; // a Bloom filter, which spares most searches for recursion
    Amount amount;
} Step;

struct InclusiveWeights {
    const Tree *tree;
    const uint32_t *keys;
    uint32_t *steps_by_node;
    GArray *steps;
};

InclusiveWeights *inclusive_weights_new(const Tree *tree, const uint32_t *keys)
{
    InclusiveWeights *inclusive = g_new(InclusiveWeights, 1);

    *inclusive = (InclusiveWeights){tree, keys, g_new0(uint32_t, tree->node_count + 1),
                                    g_array_set_size(g_array_new(false, true, sizeof(Step)), 1)};
    return inclusive;
}

void inclusive_weights_free(InclusiveWeights *inclusive)
{
    g_array_unref(inclusive->steps);
    g_free(inclusive->steps_by_node);
    g_free(inclusive);
}

static uint64_t key_bit(uint32_t key, size_t half)
{
    return UINT64_C(1) << (key * UINT64_C(0x9e3779b97f4a7c15) >> (half == 0 ? 58 : 52) & 63);
}

// Makes steps for the node and for those above it that have none.
static void extend(InclusiveWeights *inclusive, uint32_t leaf)
{
    const TreeNode *nodes = inclusive->tree->nodes;
    uint32_t first = inclusive->steps->len;
    uint32_t end = first;
    uint32_t known = leaf;

    for (; known != 0 && inclusive->steps_by_node[known] == 0; known = nodes[known].parent) {
        end++;
    }
    Step *steps = (Step *)g_array_set_size(inclusive->steps, end)->data;
    for (uint32_t node = leaf, at = end; at-- > first; node = nodes[node].parent) {
        steps[at].node = node;
        steps[at].parent = at > first ? at - 1 : inclusive->steps_by_node[known];
        steps[at].key = inclusive->keys[nodes[node].frame];
        inclusive->steps_by_node[node] = at;
    }
    for (uint32_t at = first; at < end; at++) {
        const Step *parent = &steps[steps[at].parent];
        for (size_t half = 0; half < 2; half++) {
            steps[at].keys_above[half] = parent->keys_above[half] | key_bit(parent->key, half);
        }
    }
}

void inclusive_weights_add(InclusiveWeights *inclusive, uint32_t node, const Amount *amount)
{
    if (inclusive->steps_by_node[node] == 0) {
        extend(inclusive, node);
    }
    amount_add(&g_array_index(inclusive->steps, Step, inclusive->steps_by_node[node]).amount,
               amount);
}

static bool may_recur_above(const Step *step, uint32_t key)
{
    return (step->keys_above[0] & key_bit(key, 0)) != 0 &&
           (step->keys_above[1] & key_bit(key, 1)) != 0;
}

static bool is_outermost(const Step *steps, const Step *step)
{
    for (const Step *at = step; at->parent != 0 && may_recur_above(at, step->key);) {
        at = &steps[at->parent];
        if (at->key == step->key) {
            return false;
        }
    }
    return true;
}

void inclusive_weights_finish(InclusiveWeights *inclusive, InclusiveWeightSink sink, void *context)
{
    Step *steps = (Step *)inclusive->steps->data;

    for (Step *step = steps + inclusive->steps->len - 1; step > steps; step--) {
        amount_add(&steps[step->parent].amount, &step->amount);
        if (is_outermost(steps, step)) {
            sink(context, inclusive->tree->nodes[step->node].frame, &step->amount);
        }
        inclusive->steps_by_node[step->node] = 0;
    }
    g_array_set_size(inclusive->steps, 1);
}
