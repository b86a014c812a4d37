// How long a fleet's store keeps each kind of detail, and how large it may grow.
#pragma once

#include "base/units.h"

// The kinds of detail that --retain gives a life, from the finest to the coarsest. levels.h tells
// which windows each has, and docs/internals/storage.md what it keeps.
typedef enum {
    TIER_BATCH,
    TIER_5M,
    TIER_1H,
    TIER_SUMMARY,
    TIER_YEAR,
    TIER_COUNT,
} Tier;

typedef struct {
    int64_t life_ns[TIER_COUNT]; // none shorter than the one before
    uint64_t size_max;           // bytes, the write-ahead log included; 0 is no limit
    int64_t capture_life_ns;     // a capture is never rolled up, and goes whole
} Retention;

#define RETENTION_DEFAULT                                                                          \
    ((Retention){{NS_PER_DAY, 2 * NS_PER_DAY, 14 * NS_PER_DAY, 30 * NS_PER_DAY, 365 * NS_PER_DAY}, \
                 .capture_life_ns = 30 * NS_PER_DAY})

#define RETENTION_SIZE_MIN (16 * MIB)
#define RETENTION_SIZE_MAX (INT64_C(1) << 45)

// How long batch ids are remembered, so that a repeat is known. They last at least as long as the
// summaries, because ClickHouse keeps the hours' windows together with them.
static inline int64_t receipt_life_ns(const Retention *retention)
{
    return MAX(30 * NS_PER_DAY, retention->life_ns[TIER_SUMMARY]);
}

// As --retain spells it.
static inline const char *tier_name(Tier tier)
{
    static const char *const names[] = {"batch", "5m", "1h", "summary", "year"};

    return names[tier];
}
