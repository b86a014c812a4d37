// The table `marks`, which has the cutoffs and a few counters, and the oldest data of each level.
#pragma once

#include "store/levels.h"
#include "store/sqlite/sql.h"

// The numbers in the table `marks`, which start as 0. The first are the tiers' cutoffs.
typedef enum {
    MARK_RECEIPTS = KIND_RECEIPTS, // the cutoff of the batches' ids
    MARK_RECEIPT_COUNT,
    MARK_DELETIONS,    // how many there have been
    MARK_DETAIL_NAMES, // these two are the days up to which unused names have been removed
    MARK_LASTING_NAMES,
    MARK_IDENTITY,          // random, and never changed: only a file's copies share it
    MARK_LANGUAGE_VARIANTS, // 1 once two functions have differed in nothing but their language
    MARK_COUNT,
} Mark;

_Static_assert(MARK_RECEIPTS == 5, "files hold these numbers, so a new tier needs a new format");

typedef struct {
    int64_t of[MARK_COUNT];
} Marks;

Marks marks_read(Sql *sql);
ExpiryCutoffs cutoffs_read(Sql *sql);
void mark_set(Sql *sql, int mark, int64_t value);

// Group rollups from before this have expired. Those of a minute go after three hours, because they
// only speed up the edges of recent ranges.
static inline int64_t group_rollup_cutoff_ns(Level level, const Marks *marks, int64_t now_ns)
{
    return MAX(marks->of[levels[level].tier], level == LEVEL_BATCH ? now_ns - 3 * NS_PER_HOUR : 0);
}

// The start of the level's first window from a moment on; END_OF_TIME_NS if there is none.
int64_t level_first_start_ns(Sql *sql, Level level, int64_t since_ns);
