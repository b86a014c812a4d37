// Kernel allocations: joins the profiles of requested and of allocated bytes that `-e kmem`
// records.
#pragma once

#include "model/message.h"

typedef struct {
    const Pfleet__Row *row; // for its cells; NULL in the total
    char *key;              // the cells, joined
    Sum allocations;
    Sum requested; // bytes
    Sum allocated; // bytes
} KmemRow;

typedef struct {
    GPtrArray *rows; // of KmemRow, with the most bytes allocated first
    KmemRow total;
    Sum lost; // samples
} KmemSummary;

// The reply must have all of its rows; the summary keeps `top` of them, or all for 0. An event
// weighs requested bytes if its name contains `requested_mark`.
KmemSummary kmem_summarize(const Pfleet__Reply *reply, const char *requested_mark, uint32_t top);
void kmem_summary_clear(KmemSummary *summary);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KmemSummary, kmem_summary_clear)

// The bytes that were allocated beyond those requested, and their share of all that were allocated.
Sum kmem_wasted(const KmemRow *sums);
double kmem_wasted_percent(const KmemRow *sums);
