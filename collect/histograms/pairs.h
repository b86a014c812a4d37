// The starts that wait for their ends. Not thread-safe.
//
// A start that is given up is counted: when another takes its key, when it is the oldest of too
// many, when it is too old, and when records were lost, since its end may have been among them.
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
    bool is_end_optional; // no end need follow, so it is not counted if it is given up
} PairStart;

typedef struct Pairs Pairs;

Pairs *pairs_new(void);
void pairs_free(Pairs *pairs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pairs, pairs_free)

// Starts come in the order of their times.
void pairs_start(Pairs *pairs, const PairKey *key, const PairStart *start);

// Takes the key's start out. False if there is none.
bool pairs_end(Pairs *pairs, const PairKey *key, PairStart *start);

// Records may be missing up to this time, which may lie ahead: no start until then is believed.
void pairs_note_gap(Pairs *pairs, int64_t until_ns);

// Gives up the starts that are too old. Returns how many were given up since the last call.
uint64_t pairs_sweep(Pairs *pairs, int64_t now_ns);
