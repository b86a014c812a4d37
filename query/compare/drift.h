// How much an amount varies over time on one host. It takes the place of the spread between hosts
// where each side is one host. docs/guides/comparing.md has the method.
#pragma once

#include "query/compare/match.h"
#include "query/compare/sampling_noise.h"

typedef struct Drift Drift;

// The bucket for the TABLE_TIMELINE of a profile that has the shares of its total.
uint64_t drift_bucket_ns(const Pfleet__Profile *profile);

// `matches` are all the rows of the host, as pointers to Match. `seconds` is the time that the host
// covered on each side.
Drift *drift_new(const GPtrArray *matches, const double seconds[SIDE_COUNT]);
void drift_free(Drift *drift);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Drift, drift_free)

// False if neither side has enough batches, so that the spreads are a guess.
bool drift_is_measured(const Drift *drift);

// The spread of a row, or of the host's total if `match` is NULL.
Spread drift_absolute(const Drift *drift, const Match *match);

// The spread of a row as a part of the host's total.
Spread drift_relative(const Drift *drift, const Match *match);
