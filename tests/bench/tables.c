// Interns the nodes of a prefix tree of stacks, which is the hot path of both the agent and the
// store, in a TupleTable and in a GHashTable. Prints CPU time for each look-up.
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

#include "base/tuple_table.h"

enum {
    STACKS = 400000,
    DEPTH = 27,
};

typedef struct {
    uint64_t parent;
    uint64_t address;
} Node;

static uint32_t intern_tuple(void *table, const Node *node)
{
    return tuple_table_intern(table, node, NULL) + 1;
}

static guint hash_node(const void *node)
{
    return (guint)XXH3_64bits_withSeed(node, sizeof(Node), 1);
}

static gboolean nodes_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Node)) == 0;
}

static uint32_t intern_glib(void *table, const Node *node)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(table, node));

    if (number == 0) {
        number = g_hash_table_size(table) + 1;
        g_hash_table_insert(table, g_memdup2(node, sizeof *node), GUINT_TO_POINTER(number));
    }
    return number;
}

// Stacks share their roots and fan out near the leaf.
static double measure_ns(uint32_t (*intern)(void *table, const Node *node), void *table)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    clock_t start = clock();

    for (int i = 0; i < STACKS; i++) {
        uint32_t path = g_rand_int(random) >> g_rand_int_range(random, 8, 32);
        Node node = {0};
        for (int depth = DEPTH; depth-- > 0;) {
            node.address = path >> depth;
            node.parent = intern(table, &node);
        }
    }
    return (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / STACKS / DEPTH;
}

int main(void)
{
    g_autoptr(TupleTable) tuples = tuple_table_new(sizeof(Node), sizeof(Node));
    g_autoptr(GHashTable) glib = g_hash_table_new_full(hash_node, nodes_equal, g_free, NULL);
    double ours_ns = measure_ns(intern_tuple, tuples);
    double theirs_ns = measure_ns(intern_glib, glib);

    printf("%u nodes: TupleTable %.1f ns, GHashTable %.1f ns, ratio %.1f\n",
           tuple_table_count(tuples), ours_ns, theirs_ns, theirs_ns / ours_ns);
    return 0;
}
