// Visits a Tree depth first, heaviest branch first, without recursion.
#pragma once

#include "model/message.h"
#include "query/reply/path_buffer.h"

typedef struct TreeWalk TreeWalk;

typedef struct {
    const Pfleet__Frame *frame;
    uint32_t frame_index; // in the tree's frames, from 0
    uint32_t depth;       // 0 for a root
    bool is_first;        // of the siblings that the walk visits
    bool is_last;
    uint64_t self_samples; // of the stacks that end here
    Sum self_weight;
    uint64_t samples; // of the stacks that pass through here
    Sum weight;
} Branch;

// Leaves out branches lighter than `weight_min`, and all but `fan_max` at each fork (0 for all).
TreeWalk *tree_walk_new(const Pfleet__Tree *tree, Sum weight_min, uint32_t fan_max);
void tree_walk_free(TreeWalk *walk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TreeWalk, tree_walk_free)

bool tree_walk_next(TreeWalk *walk, Branch *branch);

// The lines that lead to a branch, in a drawing of the walk. As in perf, a chain without forks goes
// straight down, or a deep stack would leave the screen. Call it for every branch.
char *branch_draw_lines(PathBuffer *path, const Branch *branch);
