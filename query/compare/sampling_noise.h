// How far apart two sampled amounts are, in units of their noise. docs/guides/comparing.md has the
// method.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// An amount that was found by sampling. `grain` is how much one sample adds to it.
typedef struct {
    double value;
    double grain;
} Sampled;

// The variance of a log ratio that comes from differences between hosts, beyond sampling noise.
typedef struct {
    double variance;
    double freedom; // the degrees of freedom with which it is known; may be infinite
} Spread;

typedef struct {
    double score;  // in standard deviations; negative for a fall
    double chance; // of a score as far from 0, if nothing changed
} Evidence;

Evidence evidence_of_change(Sampled from, Sampled to, Spread spread);

// The least ratio above 1 for which `passes` holds, as it must for all greater ones. NAN if there
// is none up to 1,000.
double least_passing_ratio(bool (*passes)(const void *context, double ratio), const void *context);

// Sorts the numbers. The median of none is 0.
double median_of(double *numbers, size_t count);
