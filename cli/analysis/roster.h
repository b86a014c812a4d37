// The hosts of a comparison, and how much an amount varies among them.
#pragma once

#include "cli/analysis/evidence.h"
#include "cli/analysis/match.h"

typedef struct Roster Roster;

// The pair must outlive it.
Roster *roster_new(const Pair *pair);
void roster_free(Roster *roster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roster, roster_free)

size_t roster_size(const Roster *roster, Side side);

// Whether the sides have so many hosts in common that each is compared with itself.
bool roster_is_paired(const Roster *roster);

typedef struct {
    Sampled sides[SIDE_COUNT]; // in the pair's basis
    uint64_t samples[SIDE_COUNT];
    bool has_spread; // false if the replies do not split it by host, though they have several
    Spread absolute;
    Spread relative; // to each host's total
} Measurement;

Measurement roster_measure(Roster *roster, const Part *const parts[SIDE_COUNT]);
