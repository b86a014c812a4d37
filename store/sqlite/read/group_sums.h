// Amounts by context and slot. Both are dense numbers, so a tally is found through arrays and not
// by hashing, until there are so many contexts that the arrays would be mostly empty.
#pragma once

#include "base/flat_map.h"
#include "store/snapshot.h"

enum {
    TALLY_PAGE_SIZE = 1024
};

typedef struct {
    Amount amount;
    uint32_t context;
    uint32_t slot;
} Tally;

// One context's numbers of tallies, by slot, in pages that may be NULL.
typedef struct {
    uint32_t **pages;
    size_t page_count;
} TallyLane;

typedef struct {
    Tally *items; // from 1, in the order of their first use
    size_t count;
    size_t room;
    GArray *lanes; // by context
    size_t lane_bytes;
    FlatMap hashed;
} Tallies;

Tallies tallies_new(void);
void tallies_clear(Tallies *tallies);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tallies, tallies_clear)

// Forgets all, but keeps the items' memory.
void tallies_reset(Tallies *tallies);

uint32_t tallies_add(Tallies *tallies, uint32_t context, uint32_t slot);

// The number of a tally, which starts as zeros. Items may move.
static inline uint32_t tallies_number(Tallies *tallies, uint32_t context, uint32_t slot)
{
    const TallyLane *lane =
        &g_array_index(tallies->lanes, TallyLane, context < tallies->lanes->len ? context : 0);
    const uint32_t *page =
        slot / TALLY_PAGE_SIZE < lane->page_count ? lane->pages[slot / TALLY_PAGE_SIZE] : NULL;

    return G_LIKELY(page != NULL && page[slot % TALLY_PAGE_SIZE] != 0)
               ? page[slot % TALLY_PAGE_SIZE]
               : tallies_add(tallies, context, slot);
}

static inline Amount *tallies_at(Tallies *tallies, uint32_t context, uint32_t slot)
{
    uint32_t number = tallies_number(tallies, context, slot);

    return &tallies->items[number].amount;
}
