// Rows expire by whole partitions. Each holds one kind of data, for a span of time.
//
// A row that has already expired when it arrives goes into the partition of its kind's cutoff. That
// one is not dropped until the cutoff has moved on and GRACE_NS has passed, so no write can meet a
// drop.
#pragma once

#include "store/levels.h"

// A partition's number has room for this many kinds of data.
enum {
    KIND_ROOM = 8
};

// An hour's windows list its batches, so they last as long as receipts do.
static inline int kind_of_windows(uint64_t level)
{
    return level == LEVEL_HOUR ? KIND_RECEIPTS : (int)levels[level].tier;
}

// Longer than any query or commit lasts. What has expired or been replaced stays for this long.
#define GRACE_NS (4 * NS_PER_MINUTE)

// Whether the moment is near now, on either side. One that is far ahead came from a wrong clock,
// and must not delay anything forever.
static inline bool is_within(int64_t span_ns, int64_t now_ns, int64_t moment_ns)
{
    return ABS(now_ns - moment_ns) < span_ns;
}

static inline int64_t partition_span_ns(int kind)
{
    static const int64_t hours[KIND_ROOM] = {1, 6, 24, 24, 8 * 24, 2 * 24, 24, 1};

    return hours[kind] * NS_PER_HOUR;
}

// A partition's number holds its kind, and the hour at which it ends.
static inline uint32_t partition_of(int kind, int64_t moment_ns)
{
    return (uint32_t)(round_up(moment_ns + 1, partition_span_ns(kind)) / NS_PER_HOUR * KIND_ROOM +
                      kind);
}

static inline int partition_kind(uint64_t partition)
{
    return (int)(partition % KIND_ROOM);
}

static inline int64_t partition_end_ns(uint64_t partition)
{
    return (int64_t)MIN(partition / KIND_ROOM, END_OF_TIME_NS / NS_PER_HOUR) * NS_PER_HOUR;
}
