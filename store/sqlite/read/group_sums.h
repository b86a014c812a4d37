// Amounts by context and slot. Both are dense numbers, so a group sum is found through arrays and
// not by hashing, until there are so many contexts that the arrays would be mostly empty.
#pragma once

#include "base/flat_map.h"
#include "store/snapshot.h"

enum {
    GROUP_SUM_PAGE_SIZE = 1024
};

typedef struct {
    Amount amount;
    uint32_t context;
    uint32_t slot;
} GroupSum;

// One context's numbers of group sums, by slot, in pages that may be NULL.
typedef struct {
    uint32_t **pages;
    size_t page_count;
} GroupSumLane;

typedef struct {
    GroupSum *items; // from 1, in the order of their first use
    size_t count;
    size_t room;
    GArray *lanes; // by context
    size_t lane_bytes;
    FlatMap hashed;
} GroupSums;

GroupSums group_sums_new(void);
void group_sums_clear(GroupSums *group_sums);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GroupSums, group_sums_clear)

// Forgets all, but keeps the items' memory.
void group_sums_reset(GroupSums *group_sums);

uint32_t group_sums_add(GroupSums *group_sums, uint32_t context, uint32_t slot);

// The number of a group sum, which starts as zeros. Items may move.
static inline uint32_t group_sums_number(GroupSums *group_sums, uint32_t context, uint32_t slot)
{
    const GroupSumLane *lane = &g_array_index(group_sums->lanes, GroupSumLane,
                                              context < group_sums->lanes->len ? context : 0);
    const uint32_t *page = slot / GROUP_SUM_PAGE_SIZE < lane->page_count
                               ? lane->pages[slot / GROUP_SUM_PAGE_SIZE]
                               : NULL;

    return G_LIKELY(page != NULL && page[slot % GROUP_SUM_PAGE_SIZE] != 0)
               ? page[slot % GROUP_SUM_PAGE_SIZE]
               : group_sums_add(group_sums, context, slot);
}

static inline Amount *group_sums_at(GroupSums *group_sums, uint32_t context, uint32_t slot)
{
    uint32_t number = group_sums_number(group_sums, context, slot);

    return &group_sums->items[number].amount;
}
