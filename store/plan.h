// Chooses the coarsest windows that can answer a question, and says what they cannot.
#pragma once

#include "store/levels.h"
#include "store/snapshot.h"

// What must still be known of the samples, from the least to the most.
typedef enum {
    DETAIL_TOTALS,    // what the windows themselves say
    DETAIL_FUNCTIONS, // comm, dso and sym
    DETAIL_HOSTS,     // the same, but not from the pools of whole days
    DETAIL_STACKS,    // and the other keys of a program
    DETAIL_BATCHES,   // pid, tid and source lines too
} Detail;

// A bit for each KeyId.
typedef uint32_t KeySet;

#define KEY_BIT(id) (1U << (id))
#define HOST_INFO_KEYS                                                                             \
    (KEY_BIT(KEY_HOST) | KEY_BIT(KEY_KERNEL) | KEY_BIT(KEY_CPU_MODEL) | KEY_BIT(KEY_LABEL))
#define FUNCTION_KEYS (KEY_BIT(KEY_DSO) | KEY_BIT(KEY_SYM))
#define LINE_KEYS (KEY_BIT(KEY_SRCLINE) | KEY_BIT(KEY_SRCFILE))
#define CODE_KEYS (KEY_BIT(KEY_ADDRESS) | KEY_BIT(KEY_DSO_BUILD_ID))
#define SITE_KEYS (LINE_KEYS | CODE_KEYS)
#define THREAD_KEYS (KEY_BIT(KEY_PID) | KEY_BIT(KEY_TID))
#define PROGRAM_KEYS                                                                               \
    (KEY_BIT(KEY_EXE) | KEY_BIT(KEY_BUILD_ID) | KEY_BIT(KEY_CGROUP) | KEY_BIT(KEY_CONTAINER) |     \
     KEY_BIT(KEY_UNIT))
#define TASK_KEYS (THREAD_KEYS | KEY_BIT(KEY_COMM) | PROGRAM_KEYS)

KeySet keys_of_filter(const Filter *filter);
KeySet keys_of_grouping(const Grouping *grouping);

// Whether the rows' children can differ from the rows themselves.
bool grouping_has_callers(const Grouping *grouping);

// Never DETAIL_HOSTS: only the windows can show that a day's pools will not do.
Detail detail_needed(const Filter *filter, const Grouping *grouping);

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
