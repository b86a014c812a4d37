// The table `todo`, which lists the periods and host groups whose windows wait for a roll-up. It
// spares maintenance and queries a search through all windows.
#pragma once

#include "store/maintenance/rollup_schedule.h"
#include "store/sqlite/format/window.h"

// The windows that the job reads.
static inline WindowRange pending_rollup_range(const PendingRollup *pending)
{
    return (WindowRange){pending->level, pending->start_ns, pending_rollup_end_ns(pending),
                         pending->host_group,
                         pending->job == JOB_ROLL ? WINDOWS_UNROLLED : WINDOWS_ALL};
}

// Notes that the window, which is of any level but the last, needs the job.
void pending_rollup_add(Sql *sql, const Window *window, RollupJob job, size_t bytes);

// An array of PendingRollup, by level, job and start. It lacks those that have failed lately.
GArray *pending_rollup_list(Sql *sql, int64_t now_ns);
void pending_rollup_note_failure(Sql *sql, const PendingRollup *pending, int64_t now_ns);

// Whether the pending rollup is on the list, and nothing has been added to it since it was read.
bool pending_rollup_is_current(Sql *sql, const PendingRollup *pending);
void pending_rollup_remove(Sql *sql, const PendingRollup *pending);
