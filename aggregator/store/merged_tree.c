#include "aggregator/store/merged_tree.h"

#include "base/string_table.h"
#include "base/tuple_table.h"

typedef struct {
    uint32_t kind;
    uint32_t name;
    uint32_t dso;
    uint32_t build_id;
} FrameKey;

struct MergedTree {
    StringTable *strings;
    TupleTable *frames;
    TupleTable *nodes;
};

MergedTree *merged_tree_new(void)
{
    MergedTree *tree = g_new0(MergedTree, 1);

    tree->strings = string_table_new();
    tree->frames = tuple_table_new(sizeof(FrameKey), sizeof(FrameKey));
    tree->nodes = TUPLE_TABLE_NEW(MergedNode);
    return tree;
}

void merged_tree_free(MergedTree *tree)
{
    tuple_table_free(tree->nodes);
    tuple_table_free(tree->frames);
    string_table_free(tree->strings);
    g_free(tree);
}

uint32_t merged_tree_add_frame(MergedTree *tree, MergedFrame frame)
{
    FrameKey key = {
        .kind = frame.kind,
        .name = string_table_intern(tree->strings, frame.name),
        .dso = string_table_intern(tree->strings, frame.dso),
        .build_id = string_table_intern(tree->strings, frame.build_id),
    };

    return tuple_table_intern(tree->frames, &key, NULL) + 1;
}

uint32_t merged_tree_add_node(MergedTree *tree, uint32_t parent, uint32_t frame)
{
    return tuple_table_intern(tree->nodes, (uint32_t[]){parent, frame}, NULL) + 1;
}

void merged_tree_add_samples(MergedTree *tree, uint32_t node, uint64_t samples, Sum weight)
{
    MergedNode *entry = tuple_table_at(tree->nodes, node - 1);

    entry->samples += samples;
    entry->weight += weight;
}

uint32_t merged_tree_frame_count(const MergedTree *tree)
{
    return tuple_table_count(tree->frames);
}

uint32_t merged_tree_node_count(const MergedTree *tree)
{
    return tuple_table_count(tree->nodes);
}

MergedFrame merged_tree_frame(const MergedTree *tree, uint32_t frame)
{
    const FrameKey *key = tuple_table_at(tree->frames, frame - 1);

    return (MergedFrame){
        .kind = (Pfleet__Kind)key->kind,
        .name = string_table_at(tree->strings, key->name),
        .dso = string_table_at(tree->strings, key->dso),
        .build_id = string_table_at(tree->strings, key->build_id),
    };
}

const MergedNode *merged_tree_node(const MergedTree *tree, uint32_t node)
{
    return tuple_table_at(tree->nodes, node - 1);
}
