// Stacks from many hosts and hours, merged into one prefix tree.
//
// Frames and nodes are numbered from 1, and a parent comes before its children. Node 0 is the root.
#pragma once

#include "proto/message.h"

typedef struct MergedTree MergedTree;

typedef struct {
    Pfleet__Kind kind;
    const char *name;
    const char *dso;
    const char *build_id; // only of a function without a name, whose builds must stay apart
} MergedFrame;

typedef struct {
    struct {
        uint32_t parent;
        uint32_t frame;
    } key;
    uint64_t samples; // of the stacks that end here
    Sum weight;
} MergedNode;

MergedTree *merged_tree_new(void);
void merged_tree_free(MergedTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MergedTree, merged_tree_free)

// Both give the number of what they find or add. Text is copied.
uint32_t merged_tree_add_frame(MergedTree *tree, MergedFrame frame);
uint32_t merged_tree_add_node(MergedTree *tree, uint32_t parent, uint32_t frame);

void merged_tree_add_samples(MergedTree *tree, uint32_t node, uint64_t samples, Sum weight);

uint32_t merged_tree_frame_count(const MergedTree *tree);
uint32_t merged_tree_node_count(const MergedTree *tree);
MergedFrame merged_tree_frame(const MergedTree *tree, uint32_t frame);
const MergedNode *merged_tree_node(const MergedTree *tree, uint32_t node);
