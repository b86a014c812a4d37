// The hosts over which amounts are averaged, and how much an amount varies among them.
#pragma once

#include "query/compare/drift.h"

typedef struct Roster Roster;

// The hosts of one side that have samples.
typedef struct {
    char *const *names;           // by the indices in `totals`
    const Pfleet__Shares *totals; // NULL if there are none
    GHashTable *idle;             // the names of all hosts that reported but have no samples
} HostTotals;

// `matches` are all the rows of these hosts, as pointers to Match. The pair must outlive the
// result.
Roster *roster_new(const Pair *pair, const HostTotals hosts[SIDE_COUNT], const GPtrArray *matches);
void roster_free(Roster *roster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roster, roster_free)

// What a change is held against, besides sampling noise.
typedef enum {
    NOISE_SAMPLING, // nothing: each side is one total, such as one run of a command
    NOISE_GUESSED_DRIFT,
    NOISE_DRIFT,
    NOISE_HOSTS,
    NOISE_PAIRED_HOSTS, // the sides have so many in common that each is compared with itself
} Noise;

Noise roster_noise(const Roster *roster);

typedef struct {
    Sampled sides[SIDE_COUNT]; // per host, in the pair's basis
    uint64_t samples[SIDE_COUNT];
    size_t host_counts[SIDE_COUNT];
    bool has_spread; // false if a side has no hosts, or the replies do not split it by host
    Spread absolute;
    Spread relative; // to each host's total; has no freedom if it is not known
} Measurement;

// Of a row, or of the hosts' total if `match` is NULL.
Measurement roster_measure(Roster *roster, const Match *match);
