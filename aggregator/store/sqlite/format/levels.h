// The lengths of window that the store keeps, and how far back it still has each tier.
//
// A window is rolled up into the next level exactly once, and a late one adds a further window
// there. So a period's data is always its windows of any one level, with those of the finer levels
// that are not rolled up yet.
#pragma once

#include "aggregator/store/retention.h"
#include "aggregator/store/sqlite/sql.h"

typedef enum {
    LEVEL_BATCH,
    LEVEL_5M,
    LEVEL_HOUR,
    LEVEL_DAY,
    LEVEL_COUNT,
    LEVEL_CAPTURE = LEVEL_COUNT, // outside that chain: see captures.h
} Level;

typedef struct {
    int64_t period_ns;      // its windows start at multiples of this
    int64_t pool_period_ns; // a pool is of one such period
    Tier tier;              // of its windows
    Tier stacks_tier;       // where its blobs of stacks lie; its summaries lie in its own tier
} LevelFacts;

static const LevelFacts levels[] = {
    {1, NS_PER_MINUTE, TIER_BATCH, TIER_BATCH},
    {5 * NS_PER_MINUTE, 5 * NS_PER_MINUTE, TIER_5M, TIER_5M},
    {NS_PER_HOUR, NS_PER_HOUR, TIER_SUMMARY, TIER_1H},
    {NS_PER_DAY, NS_PER_DAY, TIER_YEAR, TIER_YEAR},
    {1, 0, TIER_BATCH, TIER_BATCH},
};

// No window starts this late, and it is a whole number of days.
#define END_OF_TIME_NS (90000 * NS_PER_DAY)

static inline int64_t round_down(int64_t moment_ns, int64_t period_ns)
{
    return CLAMP(moment_ns, 0, END_OF_TIME_NS) / period_ns * period_ns;
}

static inline int64_t round_up(int64_t moment_ns, int64_t period_ns)
{
    return (CLAMP(moment_ns, 0, END_OF_TIME_NS) + period_ns - 1) / period_ns * period_ns;
}

// The numbers in the table `marks`, which start as 0. The first are the tiers' horizons: what a
// tier held before its horizon has expired. No horizon is later than that of a finer tier.
typedef enum {
    MARK_RECEIPTS = TIER_COUNT, // the horizon of the batches' ids
    MARK_RECEIPT_COUNT,
    MARK_DELETIONS,    // how many there have been
    MARK_DETAIL_NAMES, // these two are the days up to which unused names have been removed
    MARK_LASTING_NAMES,
    MARK_COUNT,
} Mark;

typedef struct {
    int64_t of[MARK_COUNT];
} Marks;

Marks marks_read(Sql *sql);
void mark_set(Sql *sql, int mark, int64_t value);

// Pools from before this have expired. Those of minutes serve only the edges of recent ranges.
static inline int64_t pool_horizon_ns(Level level, const Marks *marks, int64_t now_ns)
{
    return MAX(marks->of[levels[level].tier], level == LEVEL_BATCH ? now_ns - 3 * NS_PER_HOUR : 0);
}

// The start of the level's first window from a moment on; END_OF_TIME_NS if there is none.
int64_t level_first_start_ns(Sql *sql, Level level, int64_t since_ns);
