// Numbers what a grouping tells apart, so that sums need no text. A row is a context and a slot:
// the slot stands for its cells of SCOPE_FUNCTION, and the context for the others. Both count from
// 1, and 0 is what the filter leaves out.
#pragma once

#include "base/flat_map.h"
#include "base/sparse_array.h"
#include "base/tuple_table.h"
#include "store/plan.h"
#include "store/sqlite/format/blob.h"
#include "store/sqlite/read/snapshot.h"

typedef struct {
    uint32_t srcline; // text
    uint32_t srcfile;
    uint32_t address;
    uint32_t build_id;
} Source;

static inline KeyValues source_values(Source source)
{
    return (KeyValues){.of = {[KEY_SRCLINE] = source.srcline,
                              [KEY_SRCFILE] = source.srcfile,
                              [KEY_ADDRESS] = source.address,
                              [KEY_DSO_BUILD_ID] = source.build_id}};
}

typedef struct Grouper {
    FileSnapshot *snapshot;
    const Grouping *grouping;
    KeySet grouped;
    KeySet selected;
    TupleTable *contexts;
    FlatMap task_contexts; // by a window's context, comm and program: one more than the context
    SparseArray *slots; // by function: the slot, and below it whether the filter keeps its leaves
    GArray *functions;  // by slot: one that it stands for
    TupleTable *named_slots;

    // If there is a model, each of its slots stands for one more than `slots_from_model` gives.
    struct Grouper *model;
    SparseArray *slots_from_model;
} Grouper;

Grouper grouper_new(FileSnapshot *snapshot, const Grouping *grouping);
void grouper_clear(Grouper *grouper);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Grouper, grouper_clear)

// Fails if there are too many sums. With a `top` there may be more, since few of them become rows.
void grouper_check_size(const Grouper *grouper, size_t count);

// The first is a context in which all is unknown but the window's own cells. The second takes one.
uint32_t grouper_window_context(Grouper *grouper, const Window *window);
uint32_t grouper_task_context(Grouper *grouper, uint32_t window_context, const BlobTask *task);

// The same context, but for its source, which starts unknown.
uint32_t grouper_with_source(Grouper *grouper, uint32_t context, Source source);

// Whether slots depend on the names of functions, and not only on their ids.
bool grouper_reads_functions(const Grouper *grouper);

uint32_t grouper_learn_function(Grouper *grouper, uint32_t function);

// The slot of a function anywhere in a stack, which is never 0.
static inline uint32_t grouper_slot(Grouper *grouper, uint32_t function)
{
    return (*sparse_array_at(grouper->slots, function)
                ?: grouper_learn_function(grouper, function)) >>
           1;
}

// The same at a stack's end, where the filter applies.
static inline uint32_t grouper_leaf_slot(Grouper *grouper, uint32_t function)
{
    uint32_t entry =
        *sparse_array_at(grouper->slots, function) ?: grouper_learn_function(grouper, function);

    return (entry & 1) != 0 ? entry >> 1 : 0;
}

// The cells of a context. The pointer lasts until a new one is made.
const Cells *grouper_context_cells(const Grouper *grouper, uint32_t context);
uint32_t grouper_context_of(Grouper *grouper, Cells cells);

// What the cell sym stands for; zeros if there is no such cell.
Symbol grouper_symbol(Grouper *grouper, uint32_t slot);
Cells grouper_cells(Grouper *grouper, uint32_t context, uint32_t slot);
