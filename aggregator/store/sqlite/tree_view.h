// A stored tree as one filter sees it: flat, with all that depends on a stack worked out once.
#pragma once

#include "aggregator/store/sqlite/windows.h"
#include "base/tuple_table.h"

typedef struct {
    uint32_t parent;
    uint32_t function_id;
    const Function *function;
    const Function *owner; // the nearest that is not inlined, which gives dso and sym
    bool in_focus;
    bool truncated;
    bool kept; // as a sample's leaf
} ViewNode;

typedef struct {
    uint32_t srcline; // text
    uint32_t srcfile;
} Source;

typedef struct {
    Slice *slice;
    ViewNode *nodes; // from 1
    uint32_t node_count;
    TupleTable *sites; // NULL unless asked for
} TreeView;

TreeView tree_view_load(Slice *slice, int64_t tree, bool with_sites);
void tree_view_clear(TreeView *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TreeView, tree_view_clear)

// Finds a site of the node's function, and tells whether the filter keeps it.
bool tree_view_source(TreeView *view, uint32_t node, uint32_t ordinal, Source *source);
