// A stored tree, read into flat arrays: a prefix tree of frames, and the sites at which those
// frames were sampled or called each other.
//
// Frames, nodes and sites are numbered from 1 in the order of their arrival; item 0 is blank. A
// node or a sampled site also has an ordinal, from 1, among those of its frame. A call has one
// among the calls from its frame to the same callee. Blobs hold ordinals, which are far smaller.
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
    uint32_t start_line; // of the frame's function, which differs between builds
    uint32_t callee;     // the frame that it calls; 0 where a sample was taken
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
    TreeSite *sites; // the calls follow the others
    uint32_t frame_count;
    uint32_t node_count;
    uint32_t site_count; // without the calls
    uint32_t call_count;
    Ordinals node_ordinals;
    Ordinals site_ordinals;
} Tree;

// What is read of a tree besides its frames.
enum {
    TREE_NODES = 1,
    TREE_SITES = 2,
    TREE_WHOLE = TREE_NODES | TREE_SITES | 4, // with the calls
};

Tree tree_read(Sql *sql, int64_t id, unsigned parts);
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
