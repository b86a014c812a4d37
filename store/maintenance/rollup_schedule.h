// Chooses the next roll-up. An engine lists those that are pending, and carries out the chosen one.
#pragma once

#include "store/maintenance/expiry.h"

// SQLite stores these numbers.
typedef enum {
    JOB_GROUP_ROLLUP, // adds up the windows of a group of hosts, within their level
    JOB_ROLL,         // adds up each host's windows into the next level
} RollupJob;

// The windows of one period that wait for a job.
typedef struct {
    Level level; // of the windows; these four identify it
    RollupJob job;
    int64_t start_ns;
    uint32_t host_group; // 0 if the engine rolls up all hosts together
    int64_t touched_ns;  // when the period last changed
    int64_t bytes;       // about how much waits; only a store with a size limit needs this
} PendingRollup;

static inline int64_t pending_rollup_period_ns(Level level, RollupJob job)
{
    return job == JOB_GROUP_ROLLUP ? group_rollup_period_ns(level) : levels[level + 1].period_ns;
}

static inline int64_t pending_rollup_end_ns(const PendingRollup *pending)
{
    return pending->start_ns + pending_rollup_period_ns(pending->level, pending->job);
}

typedef struct {
    const GArray *pending; // of PendingRollup, the finest level first
    int64_t now_ns;
    int64_t quiet_ns; // a period waits this long after it was touched, in case more batches follow
} RollupSchedule;

// Returns the first one whose period is over and complete, or NULL.
const PendingRollup *rollup_schedule_next(const RollupSchedule *schedule);

// The same for a store that is short of space. `early` is what would expire otherwise; NULL means
// that it should.
const PendingRollup *rollup_schedule_next_for_space(const RollupSchedule *schedule,
                                                    const ExpiryCutoffs *cutoffs, Expiry early,
                                                    int64_t size_max);
