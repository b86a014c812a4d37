// Numbers what a grouping tells apart, so that the loops over samples handle no text.
//
// A row of the answer is a context and a slot. The slot stands for the row's cells of
// SCOPE_FUNCTION, and the context for all the others. Both count from 1, and 0 stands for samples
// that the filter leaves out.
#pragma once

#include "base/flat_map.h"
#include "base/sparse_array.h"
#include "base/tuple_table.h"
#include "store/sqlite/format/blob.h"
#include "store/sqlite/read/snapshot.h"

// All but the first are texts, as the resolver numbers them.
typedef struct {
    int64_t bucket_ns;
    uint32_t batch; // these three are the packed values of a scope
    uint32_t task;
    uint32_t site;
    uint32_t host; // only if the grouper separates hosts
} RowContext;

typedef struct Grouper {
    FileSnapshot *snapshot;
    const Grouping *grouping;
    bool separates_hosts;       // whatever the keys, as shares need
    TupleTable *contexts;       // RowContext
    SparseArray *host_contexts; // by host info: that of its windows, but for the bucket
    FlatMap task_contexts; // by a window's context, thread and program: one more than the context
    SparseArray *slots; // by function: the slot, and below it whether the filter keeps its leaves
    GArray *functions;  // by slot: one of the functions that it stands for
    SparseArray *slots_by_values;

    // To share out another grouper's rows among hosts, this one uses that one's slots: each becomes
    // one more than `slots_from_model` gives for it.
    struct Grouper *model;
    SparseArray *slots_from_model;
} Grouper;

Grouper grouper_new(FileSnapshot *snapshot, const Grouping *grouping);
void grouper_clear(Grouper *grouper);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Grouper, grouper_clear)

// Fails if there are too many sums. With a `top` there may be more, since few of them become rows.
void grouper_check_size(const Grouper *grouper, size_t count);

// The two directions between a context and its number.
uint32_t grouper_number_context(Grouper *grouper, RowContext context);
RowContext grouper_context(const Grouper *grouper, uint32_t number);

// The context of all that a sum takes from a window, with its host's fallbacks in the place of a
// task. Windows that have the same one can be summed as one.
uint32_t grouper_window_context(Grouper *grouper, const Window *window);

// Fills in the context of each of a blob's tasks in the window. Their sites are unknown.
void grouper_task_contexts(Grouper *grouper, const Window *window, const GArray *tasks,
                           uint32_t *contexts);

// The same context, but for the packed values of its site.
uint32_t grouper_with_site(Grouper *grouper, uint32_t context, uint32_t site);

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

// A row without its amounts. Its text lasts as long as the snapshot.
SampleRow grouper_describe(Grouper *grouper, uint32_t context, uint32_t slot);
