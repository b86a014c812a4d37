// Matches the start of an operation with its end, to measure the time between. Not thread-safe.
//
// A start is discarded, and counted as lost, when another takes its key, when it is the oldest of
// too many, when it is too old, and when records were lost, since its end may have been among them.
#pragma once

#include <stdint.h>

#include "base/units.h"
#include "collect/histograms/syscalls.h"
#include "model/histogram_spec.h"

#define PAIR_AGE_MAX_NS (10 * NS_PER_MINUTE)

enum {
    PAIRS_MAX = 65536
};

typedef struct {
    uint64_t values[MATCHED_FIELDS_MAX];
} PairKey;

typedef struct {
    int64_t time_ns;
    uint32_t pid;
    uint32_t tid;
    uint64_t cgroup_id;
    Syscall syscall;      // if it is of one
    bool is_end_optional; // so it does not count as lost if it is discarded
} PairStart;

typedef struct Pairs Pairs;

Pairs *pairs_new(void);
void pairs_free(Pairs *pairs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pairs, pairs_free)

// Starts come in the order of their times.
void pairs_start(Pairs *pairs, const PairKey *key, const PairStart *start);

// Takes the key's start out. False if there is none.
bool pairs_end(Pairs *pairs, const PairKey *key, PairStart *start);

// Notes that records may be missing up to this time. Every start until then is discarded, including
// those that are still to be added.
void pairs_note_gap(Pairs *pairs, int64_t until_ns);

// Discards the starts that are too old. Returns how many were lost since the last call.
uint64_t pairs_sweep(Pairs *pairs, int64_t now_ns);
