#include "store/sqlite/read/group_sums.h"

#include "base/large_memory.h"

#define LANE_BYTES_MAX (48 * MIB)

static void lane_clear(void *data)
{
    GroupSumLane *lane = data;

    for (size_t i = 0; i < lane->page_count; i++) {
        g_free(lane->pages[i]);
    }
    g_free(lane->pages);
}

// Lane 0 stays empty, for the contexts that have none.
GroupSums group_sums_new(void)
{
    GroupSums group_sums = {.lanes = g_array_new(false, true, sizeof(GroupSumLane)),
                            .hashed = flat_map_new(2)};

    g_array_set_clear_func(g_array_set_size(group_sums.lanes, 1), lane_clear);
    return group_sums;
}

void group_sums_clear(GroupSums *group_sums)
{
    flat_map_clear(&group_sums->hashed);
    g_clear_pointer(&group_sums->lanes, g_array_unref);
    g_clear_pointer(&group_sums->items, g_free);
}

void group_sums_reset(GroupSums *group_sums)
{
    group_sums->count = 0;
    group_sums->lane_bytes = 0;
    g_array_set_size(group_sums->lanes, 1);
    flat_map_clear(&group_sums->hashed);
    group_sums->hashed = flat_map_new(2);
}

// NULL if there is none, and there will never be one.
static uint32_t *page_for(GroupSums *group_sums, uint32_t context, size_t index)
{
    bool may_grow = group_sums->lane_bytes < LANE_BYTES_MAX;

    if (context >= group_sums->lanes->len && may_grow) {
        group_sums->lane_bytes += (context + 1 - group_sums->lanes->len) * sizeof(GroupSumLane);
        g_array_set_size(group_sums->lanes, context + 1);
    }
    GroupSumLane *lane = &g_array_index(group_sums->lanes, GroupSumLane,
                                        context < group_sums->lanes->len ? context : 0);
    if (index >= lane->page_count && may_grow) {
        size_t added = index + 1 - lane->page_count;
        lane->pages = g_renew(uint32_t *, lane->pages, index + 1);
        memset(lane->pages + lane->page_count, 0, added * sizeof *lane->pages);
        lane->page_count += added;
        group_sums->lane_bytes += added * sizeof *lane->pages;
    }
    if (may_grow && lane->pages[index] == NULL) {
        lane->pages[index] = g_new0(uint32_t, GROUP_SUM_PAGE_SIZE);
        group_sums->lane_bytes += GROUP_SUM_PAGE_SIZE * sizeof(uint32_t);
    }
    return index < lane->page_count ? lane->pages[index] : NULL;
}

uint32_t group_sums_add(GroupSums *group_sums, uint32_t context, uint32_t slot)
{
    uint32_t *page = page_for(group_sums, context, slot / GROUP_SUM_PAGE_SIZE);
    uint32_t *number = page != NULL ? &page[slot % GROUP_SUM_PAGE_SIZE]
                                    : FLAT_MAP_PUT(&group_sums->hashed, context, slot);

    if (*number == 0) {
        *number = (uint32_t)++group_sums->count;
        if (group_sums->count >= group_sums->room) {
            group_sums->room = 4 * group_sums->count;
            group_sums->items = LARGE_RENEW(GroupSum, group_sums->items, group_sums->room);
        }
        group_sums->items[*number] = (GroupSum){.context = context, .slot = slot};
    }
    return *number;
}
