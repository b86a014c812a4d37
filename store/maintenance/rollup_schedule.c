#include "store/maintenance/rollup_schedule.h"

// A period waits this long after its end for its last batches.
#define LAST_BATCH_WAIT_NS (12 * NS_PER_SECOND)

// A roll-up that frees less than this part of the store is not worth doing ahead of its time.
enum {
    WORTH_HURRYING_DIVISOR = 256
};

static const PendingRollup *pending_at(const RollupSchedule *schedule, size_t index)
{
    return &g_array_index(schedule->pending, PendingRollup, index);
}

static bool awaits_finer_rollup(const RollupSchedule *schedule, const PendingRollup *pending)
{
    for (const PendingRollup *finer = pending_at(schedule, 0); finer->level < pending->level;
         finer++) {
        if (finer->job == JOB_ROLL && finer->host_group == pending->host_group &&
            finer->start_ns >= pending->start_ns &&
            finer->start_ns < pending_rollup_end_ns(pending)) {
            return true;
        }
    }
    return false;
}

// A window that comes after its period's roll-up needs one of its own, and each is one more window
// for queries to read. So a period waits for all that is known to be on its way. A time of touching
// that is far ahead came from a wrong clock, and must not hold it up.
const PendingRollup *rollup_schedule_next(const RollupSchedule *schedule)
{
    for (size_t i = 0; i < schedule->pending->len; i++) {
        const PendingRollup *pending = pending_at(schedule, i);
        if (pending_rollup_end_ns(pending) + LAST_BATCH_WAIT_NS <= schedule->now_ns &&
            ABS(schedule->now_ns - pending->touched_ns) >= schedule->quiet_ns &&
            !awaits_finer_rollup(schedule, pending)) {
            return pending;
        }
    }
    return NULL;
}

// Windows that are behind their cutoff stay only because they are the only copy, so rolling them up
// frees space and loses nothing more. Before summaries or days are given up, even the smallest are
// rolled up, since each may be all that keeps a large tree of stacks.
const PendingRollup *rollup_schedule_next_for_space(const RollupSchedule *schedule,
                                                    const ExpiryCutoffs *cutoffs, Expiry early,
                                                    int64_t size_max)
{
    int64_t bytes_min = expiry_loses_only_detail(early) ? size_max / WORTH_HURRYING_DIVISOR : 0;

    for (size_t i = 0; i < schedule->pending->len; i++) {
        const PendingRollup *pending = pending_at(schedule, i);
        if (pending->job == JOB_ROLL && pending->bytes >= bytes_min &&
            pending->start_ns < cutoffs->of[levels[pending->level].tier]) {
            return pending;
        }
    }
    return early.cutoff_ns == 0 ? rollup_schedule_next(schedule) : NULL;
}
