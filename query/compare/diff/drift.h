// Estimates how much an amount varies over time on one host.
//
// Where each side is one host there is no spread between hosts, and this takes its place. Each side
// is cut into buckets of time, which are modelled as a random walk plus independent noise. The
// independent part averages out over a side, and the walk does not.
#pragma once

#include "query/compare/common/change_score.h"
#include "query/compare/diff/match.h"

typedef struct Drift Drift;

// The bucket for the TABLE_TIMELINE of a profile that has the shares of its total.
uint64_t drift_bucket_ns(const Pfleet__Profile *profile);

// `matches` holds pointers to the RowMatch of all rows of the host. `seconds` is the time that the
// host covered on each side.
Drift *drift_new(const GPtrArray *matches, const double seconds[SIDE_COUNT]);
void drift_free(Drift *drift);

// False if neither side has enough batches, so that the spreads are assumed.
bool drift_is_measured(const Drift *drift);

// The spread of a row, or of the host's total if `match` is NULL.
Spread drift_absolute(const Drift *drift, const RowMatch *match);

// The spread of a row as a part of the host's total.
Spread drift_relative(const Drift *drift, const RowMatch *match);
