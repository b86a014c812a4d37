// Applies uploaded symbols to stored data, without rewriting any. A function that was stored
// without a name points to a named one, and a query swaps the ids before it selects or groups
// anything.
#pragma once

#include "base/sparse_array.h"
#include "store/sqlite/format/blob.h"
#include "store/sqlite/format/tree.h"

typedef struct {
    Sql *sql;
    SparseArray *entries; // by function; NULL if no function in the store has been given a name
    SparseArray *loaded;  // by page of `entries`: whether it has been read
} SymbolOverlay;

SymbolOverlay symbol_overlay_new(Sql *sql);
void symbol_overlay_clear(SymbolOverlay *overlay);

void symbol_overlay_apply_to_tree(SymbolOverlay *overlay, Tree *tree);

// Twins are functions of one build that were given the same name. A summary cannot tell how many
// stacks they share, so with `has_children` they get the least that they can have together.
void symbol_overlay_apply_to_summary(SymbolOverlay *overlay, Blob *summary, bool has_children);
