// A random life of a store: batches come late, twice and in any order, between jobs, deletions
// and crashes. g_test's seed decides it.
#pragma once

#include "tests/support/store_fixture.h"
#include "tests/support/store_model.h"

typedef struct {
    StoreMode mode;
    StoreLimits limits;
    bool has_jobs;
    bool finishes_jobs;
    bool has_deletions;
    Retention retention;
} History;

// When the last jobs are done: soon after the last batch of the model.
#define HISTORY_END_NS (FIXTURE_NOON_NS + (MODEL_DAYS - 1) * NS_PER_DAY + 73 * NS_PER_MINUTE)

// Gives an array of the ModelBatch that the store should then hold.
GArray *history_live(const char *path, const History *history);
