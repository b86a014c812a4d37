#include "store/sqlite/read/group_sums.h"

#include "base/large_memory.h"

#define LANE_BYTES_MAX (48 * MIB)

static void lane_clear(void *data)
{
    TallyLane *lane = data;

    for (size_t i = 0; i < lane->page_count; i++) {
        g_free(lane->pages[i]);
    }
    g_free(lane->pages);
}

// Lane 0 stays empty, for the contexts that have none.
Tallies tallies_new(void)
{
    Tallies tallies = {.lanes = g_array_new(false, true, sizeof(TallyLane)),
                       .hashed = flat_map_new(2)};

    g_array_set_clear_func(g_array_set_size(tallies.lanes, 1), lane_clear);
    return tallies;
}

void tallies_clear(Tallies *tallies)
{
    flat_map_clear(&tallies->hashed);
    g_clear_pointer(&tallies->lanes, g_array_unref);
    g_clear_pointer(&tallies->items, g_free);
}

void tallies_reset(Tallies *tallies)
{
    tallies->count = 0;
    tallies->lane_bytes = 0;
    g_array_set_size(tallies->lanes, 1);
    flat_map_clear(&tallies->hashed);
    tallies->hashed = flat_map_new(2);
}

// NULL if there is none, and there will never be one.
static uint32_t *page_for(Tallies *tallies, uint32_t context, size_t index)
{
    bool may_grow = tallies->lane_bytes < LANE_BYTES_MAX;

    if (context >= tallies->lanes->len && may_grow) {
        tallies->lane_bytes += (context + 1 - tallies->lanes->len) * sizeof(TallyLane);
        g_array_set_size(tallies->lanes, context + 1);
    }
    TallyLane *lane =
        &g_array_index(tallies->lanes, TallyLane, context < tallies->lanes->len ? context : 0);
    if (index >= lane->page_count && may_grow) {
        size_t added = index + 1 - lane->page_count;
        lane->pages = g_renew(uint32_t *, lane->pages, index + 1);
        memset(lane->pages + lane->page_count, 0, added * sizeof *lane->pages);
        lane->page_count += added;
        tallies->lane_bytes += added * sizeof *lane->pages;
    }
    if (may_grow && lane->pages[index] == NULL) {
        lane->pages[index] = g_new0(uint32_t, TALLY_PAGE_SIZE);
        tallies->lane_bytes += TALLY_PAGE_SIZE * sizeof(uint32_t);
    }
    return index < lane->page_count ? lane->pages[index] : NULL;
}

uint32_t tallies_add(Tallies *tallies, uint32_t context, uint32_t slot)
{
    uint32_t *page = page_for(tallies, context, slot / TALLY_PAGE_SIZE);
    uint32_t *number = page != NULL ? &page[slot % TALLY_PAGE_SIZE]
                                    : FLAT_MAP_PUT(&tallies->hashed, context, slot);

    if (*number == 0) {
        *number = (uint32_t)++tallies->count;
        if (tallies->count >= tallies->room) {
            tallies->room = 4 * tallies->count;
            tallies->items = LARGE_RENEW(Tally, tallies->items, tallies->room);
        }
        tallies->items[*number] = (Tally){.context = context, .slot = slot};
    }
    return *number;
}
