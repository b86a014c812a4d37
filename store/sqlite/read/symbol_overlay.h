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
} Renames;

Renames renames_new(Sql *sql);
void renames_clear(Renames *renames);

void renames_apply_to_tree(Renames *renames, Tree *tree);

// A summary cannot tell how many stacks twins share: functions of one build with one name. So with
// `has_children` they get the least that they can have together.
void renames_apply_to_summary(Renames *renames, Blob *summary, bool has_children);

// Whether data from that moment on may have twins.
bool renames_have_twins(const Renames *renames, int64_t since_ns);
