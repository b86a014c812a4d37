// Lays supplied names over stored data: a function that was stored without a name gives way to the
// named one that it points to, before anything is selected or grouped.
#pragma once

#include "base/sparse_array.h"
#include "store/sqlite/format/blob.h"
#include "store/sqlite/format/tree.h"

typedef struct {
    Sql *sql;
    SparseArray *entries; // NULL in a store that has no such function
    SparseArray *loaded;  // by page of `entries`
} SymbolOverlay;

SymbolOverlay symbol_overlay_new(Sql *sql);
void symbol_overlay_clear(SymbolOverlay *overlay);

void symbol_overlay_apply_to_tree(SymbolOverlay *overlay, Tree *tree);

// A summary cannot tell how many stacks twins share: functions of one build with one name. So with
// `has_children` they get the least that they can have together.
void symbol_overlay_apply_to_summary(SymbolOverlay *overlay, Blob *summary, bool has_children);

// Whether data from that moment on may have twins.
bool symbol_overlay_have_twins(const SymbolOverlay *overlay, int64_t since_ns);
