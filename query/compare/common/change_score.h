// The statistical test that diff and outliers share: do two sampled amounts differ by more than
// their noise? docs/internals/statistics.md has the formulas.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// An amount that was measured by sampling. `value / sample_weight` is the Poisson count behind it.
typedef struct {
    double value;
    double sample_weight; // how much one sample adds to the value
} SampledValue;

// The variance of a log ratio beyond sampling noise: that of hosts, or of one host over time.
typedef struct {
    double variance;
    double freedom; // the degrees of freedom of that estimate; infinite if it is known exactly
} Spread;

typedef struct {
    double score;   // the log ratio in standard deviations; negative for a fall
    double p_value; // two-sided: the probability of a score this far from 0 if nothing changed
} ChangeScore;

// A t test of the log of `to / from`, whose variance is the sampling noise plus the spread.
ChangeScore change_score(SampledValue from, SampledValue to, Spread spread);

// Finds the least ratio above 1 for which `passes` holds. It must also hold for all greater ones.
// Returns NAN if there is none up to 1,000.
double least_passing_ratio(bool (*passes)(const void *context, double ratio), const void *context);

// Sorts the numbers. The median of none is 0.
double median_of(double *numbers, size_t count);
