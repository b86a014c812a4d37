// Chooses the coarsest windows that can answer a question, and says what they cannot.
#pragma once

#include "store/detail.h"
#include "store/levels.h"

typedef struct {
    int64_t since_ns; // these three are what can be answered
    int64_t until_ns;
    int64_t bucket_ns;
    Detail detail;
    ExpiryCutoffs cutoffs;
    bool prefers_hours; // to days, wherever they last
    uint64_t capture;   // 0 for the continuous data. It keeps all detail, so its cutoffs are zeros
} Plan;

// Takes what was asked for. The range may come out empty.
Plan plan_settle(Plan asked);

// The time before a plan's range in which a snapshot looks for hosts.
Plan plan_look_back(const Plan *plan);

// Adds a sentence to `caveats` for each way in which a plan differs from what was asked for.
void plan_explain(const Plan *plan, const Plan *asked, GPtrArray *caveats);

// Why the plan's range is empty though what was asked for is not.
char *plan_explain_nothing(const Plan *plan);

// A level's windows in a range, with those of finer levels that are not rolled up yet.
typedef struct {
    Level level;
    int64_t since_ns;
    int64_t until_ns;
} Stretch;

// An array of Stretch, in the order of time, that hold each batch of the plan's range exactly once.
GArray *plan_stretches(const Plan *plan);
