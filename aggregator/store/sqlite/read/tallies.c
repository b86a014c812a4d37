#include "aggregator/store/sqlite/read/tallies.h"

Tallies tallies_new(void)
{
    return (Tallies){.others = g_array_new(false, false, sizeof(Tally)),
                     .other_numbers = flat_map_new(2)};
}

void tallies_clear(Tallies *tallies)
{
    flat_map_clear(&tallies->other_numbers);
    g_clear_pointer(&tallies->others, g_array_unref);
    g_clear_pointer(&tallies->firsts, g_free);
}

void tallies_reserve(Tallies *tallies, size_t slot_count)
{
    if (slot_count <= tallies->slot_count) {
        return;
    }
    if (slot_count > tallies->room) {
        tallies->room = slot_count + slot_count / 2;
        tallies->firsts = g_renew(Tally, tallies->firsts, tallies->room);
    }
    memset(tallies->firsts + tallies->slot_count, 0,
           (slot_count - tallies->slot_count) * sizeof(Tally));
    tallies->slot_count = slot_count;
}

void tallies_reset(Tallies *tallies)
{
    tallies->slot_count = 0;
    g_array_set_size(tallies->others, 0);
    flat_map_clear(&tallies->other_numbers);
    tallies->other_numbers = flat_map_new(2);
}

Amount *tallies_add_other(Tallies *tallies, uint32_t slot, uint32_t context)
{
    Tally tally = {.context = context, .slot = slot};
    uint32_t number = g_array_append_val(tallies->others, tally)->len;

    *FLAT_MAP_PUT(&tallies->other_numbers, slot, context) = number;
    return &g_array_index(tallies->others, Tally, number - 1).amount;
}
