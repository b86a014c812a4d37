// Amounts by slot and context. Slots are dense, and most have one context, which is found without
// hashing.
#pragma once

#include "aggregator/store/slice.h"
#include "base/flat_map.h"

typedef struct {
    Amount amount;
    uint32_t context; // 0 if the tally is not in use
    uint32_t slot;
} Tally;

typedef struct {
    Tally *firsts; // by slot
    size_t slot_count;
    size_t room;
    GArray *others;
    FlatMap other_numbers;
} Tallies;

Tallies tallies_new(void);
void tallies_clear(Tallies *tallies);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tallies, tallies_clear)

// Makes room for the slots below a count.
void tallies_reserve(Tallies *tallies, size_t slot_count);

// Forgets all, but keeps most of the memory.
void tallies_reset(Tallies *tallies);

Amount *tallies_add_other(Tallies *tallies, uint32_t slot, uint32_t context);

// The amount, which starts as zeros. The pointer lasts until the next call.
static inline Amount *tallies_at(Tallies *tallies, uint32_t slot, uint32_t context)
{
    Tally *first = &tallies->firsts[slot];

    if (first->context == context || first->context == 0) {
        first->context = context;
        first->slot = slot;
        return &first->amount;
    }
    uint32_t number = FLAT_MAP_GET(&tallies->other_numbers, slot, context);
    return number != 0 ? &g_array_index(tallies->others, Tally, number - 1).amount
                       : tallies_add_other(tallies, slot, context);
}

// For going through all of them, some of which are not in use.
static inline size_t tallies_count(const Tallies *tallies)
{
    return tallies->slot_count + tallies->others->len;
}

static inline const Tally *tallies_item(const Tallies *tallies, size_t index)
{
    return index < tallies->slot_count
               ? &tallies->firsts[index]
               : &g_array_index(tallies->others, Tally, index - tallies->slot_count);
}
