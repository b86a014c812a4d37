// The lengths of window that a store keeps, and how far back it still has them.
//
// A level is a length of window: a batch, five minutes, an hour or a day. A tier (retention.h) is
// data that expires together, as --retain names it. Each level has one tier, except that an hour
// has two: its stacks (1h) expire before its sums by function (summary).
//
// A window is rolled up into the next level exactly once, and a late one adds a further window
// there. So a period's data is always its windows of any one level, with those of the finer levels
// that are not rolled up yet.
#pragma once

#include "store/retention.h"

typedef enum {
    LEVEL_BATCH,
    LEVEL_5M,
    LEVEL_HOUR,
    LEVEL_DAY,
    LEVEL_COUNT,
    LEVEL_CAPTURE = LEVEL_COUNT, // outside that chain, and never rolled up
} Level;

typedef struct {
    int64_t period_ns; // its windows start at multiples of this
    Tier tier;         // of its windows, and of their summaries
    Tier stacks_tier;  // of its stacks
} LevelInfo;

static const LevelInfo levels[] = {
    {1, TIER_BATCH, TIER_BATCH},          {5 * NS_PER_MINUTE, TIER_5M, TIER_5M},
    {NS_PER_HOUR, TIER_SUMMARY, TIER_1H}, {NS_PER_DAY, TIER_YEAR, TIER_YEAR},
    {1, TIER_BATCH, TIER_BATCH},
};

// A tier expires by whole periods of the next level, so that a period has all its parts or none.
static const struct {
    Level level;
    int64_t step_ns;
} tiers[TIER_COUNT] = {
    [TIER_BATCH] = {LEVEL_BATCH, 5 * NS_PER_MINUTE}, [TIER_5M] = {LEVEL_5M, NS_PER_HOUR},
    [TIER_1H] = {LEVEL_HOUR, NS_PER_HOUR},           [TIER_SUMMARY] = {LEVEL_HOUR, NS_PER_DAY},
    [TIER_YEAR] = {LEVEL_DAY, NS_PER_DAY},
};

// A group rollup adds up a group's windows of one such period.
static inline int64_t group_rollup_period_ns(Level level)
{
    return level == LEVEL_BATCH ? NS_PER_MINUTE : levels[level].period_ns;
}

// The kinds of data that expire separately. The first are the tiers. Both engines store these
// numbers.
typedef enum {
    KIND_RECEIPTS = TIER_COUNT, // the ids of stored batches, by which a repeat is known
    KIND_CAPTURES,
    KIND_COUNT,
} ExpiryKind;

// Data from before its kind's cutoff has expired. No tier's is later than that of a finer tier.
typedef struct {
    int64_t of[KIND_COUNT];
} ExpiryCutoffs;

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
