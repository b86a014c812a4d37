// A stored tree, read into flat arrays: a prefix tree of frames, and the sites at which they were
// sampled.
//
// Frames, nodes and sites are numbered from 1 in the order of their arrival; item 0 is blank. A
// node or a site also has an ordinal, from 1, among those of its frame.
#pragma once

#include "store/sqlite/sql.h"

// A function, with what a report needs to know of the stack above it.
typedef struct {
    uint32_t function;
    uint32_t owner; // the nearest function that is not inlined, which gives dso and sym
    bool is_truncated;
} TreeFrame;

typedef struct {
    uint32_t frame;
    uint32_t parent;
} TreeNode;

typedef struct {
    uint32_t frame;
    uint32_t build_id; // name
    uint32_t file;     // name
    uint32_t line;
    uint64_t address;
} TreeSite;

// Nodes or sites in the order of their frames and ordinals, which is also that of a blob's rows.
typedef struct {
    uint32_t *starts; // by frame, with one more at the end: how many places come before its own
    uint32_t *items;  // by place, from 1
} Ordinals;

typedef struct {
    int64_t id;
    TreeFrame *frames;
    TreeNode *nodes;
    TreeSite *sites;
    uint32_t frame_count;
    uint32_t node_count;
    uint32_t site_count;
    Ordinals node_ordinals;
    Ordinals site_ordinals;
} Tree;

// Reads the frames, and the other parts if asked to.
Tree tree_read(Sql *sql, int64_t id, bool with_nodes, bool with_sites);
void tree_clear(Tree *tree);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tree, tree_clear)

// Both give 0 if the frame, which must exist, has no such ordinal.
static inline uint32_t ordinals_place(const Ordinals *ordinals, uint64_t frame, uint64_t ordinal)
{
    const uint32_t *start = &ordinals->starts[frame];

    return ordinal - 1 < start[1] - start[0] ? start[0] + (uint32_t)ordinal : 0;
}

static inline uint32_t ordinals_find(const Ordinals *ordinals, uint64_t frame, uint64_t ordinal)
{
    return ordinals->items[ordinals_place(ordinals, frame, ordinal)];
}

// Removes a stored tree.
void tree_delete(Sql *sql, int64_t id);
