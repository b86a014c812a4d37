// The work that waits: which periods and host groups have windows to be rolled up or pooled.
#pragma once

#include "store/sqlite/format/window.h"

typedef enum {
    JOB_GROUP_ROLLUP,
    JOB_ROLL,
} Job;

typedef struct {
    Level level; // of the windows; these four are its key
    Job job;
    int64_t start_ns;
    uint32_t host_group;
    int64_t touched_ns; // when the last window was added
    int64_t bytes;      // about how much has been added; it only grows
} PendingRollup;

static inline int64_t pending_rollup_period_ns(Level level, Job job)
{
    return job == JOB_GROUP_ROLLUP ? group_rollup_period_ns(level) : levels[level + 1].period_ns;
}

static inline WindowRange pending_rollup_range(const PendingRollup *pending)
{
    return (WindowRange){pending->level, pending->start_ns,
                         pending->start_ns + pending_rollup_period_ns(pending->level, pending->job),
                         pending->host_group,
                         pending->job == JOB_ROLL ? WINDOWS_UNROLLED : WINDOWS_ALL};
}

// Notes that the window, which is of any level but the last, needs the job.
void pending_rollup_add(Sql *sql, const Window *window, Job job, size_t bytes);

// An array of PendingRollup, by level, job and start. It lacks those that have failed lately.
GArray *pending_rollup_list(Sql *sql, int64_t now_ns);
void pending_rollup_note_failure(Sql *sql, const PendingRollup *pending, int64_t now_ns);

// Whether finer windows of its period and host group have yet to be rolled up.
bool pending_rollup_has_finer(Sql *sql, const PendingRollup *pending);

// Whether the pending rollup is on the list, and nothing has been added to it since it was read.
bool pending_rollup_is_current(Sql *sql, const PendingRollup *pending);
void pending_rollup_remove(Sql *sql, const PendingRollup *pending);

// An array of WindowRange that find all of the level's windows in the range that are not rolled
// up. The range must be of whole periods of the next level.
GArray *pending_rollup_unrolled(Sql *sql, Level level, int64_t since_ns, int64_t until_ns);
