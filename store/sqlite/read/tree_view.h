// A stored tree as one query sees it, with all that depends on a frame, a node or a site worked
// out once.
#pragma once

#include "store/sqlite/format/tree.h"
#include "store/sqlite/read/grouper.h"

typedef struct {
    Source source;
    bool is_resolved; // it waits for the first sample that needs it
    bool is_kept;
} ViewSite;

// Globs, and which functions have been found to match them.
typedef struct {
    Globs globs;
    Globs dsos; // if there are any, the function's binary must match too
    SparseArray *verdicts;
} Matcher;

Matcher matcher_new(Globs globs, Globs dsos);
void matcher_clear(Matcher *matcher);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Matcher, matcher_clear)

typedef struct {
    Grouper *grouper;
    Tree tree;
    uint32_t *leaves; // by frame: its slot as a leaf, and below that whether it is truncated
    bool *in_focus;   // by a node's place; NULL without a focus
    ViewSite *sites;  // NULL unless the query has a key of theirs
} TreeView;

TreeView tree_view_load(Grouper *grouper, int64_t tree, bool with_nodes, Matcher *focus);
void tree_view_clear(TreeView *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TreeView, tree_view_clear)

// By node: whether its stack has a function that matches.
bool *tree_view_match(const TreeView *view, Matcher *matcher);

const ViewSite *tree_view_site(TreeView *view, uint64_t frame, uint64_t ordinal);
