// How far apart two sampled amounts are, in units of their noise. docs/comparing.md has the method.
#pragma once

#include <stddef.h>

// An amount that was found by sampling. `grain` is how much one sample adds to it.
typedef struct {
    double value;
    double grain;
} Sampled;

// The variance of a log ratio that comes from differences between hosts, beyond sampling noise.
typedef struct {
    double variance;
    double freedom; // the degrees of freedom with which it is known
} Spread;

typedef struct {
    double score;  // in standard deviations; negative for a fall
    double chance; // of a score as far from 0, if nothing changed
} Evidence;

Evidence evidence_of_change(Sampled from, Sampled to, Spread spread);

// Sorts the numbers. The median of none is 0.
double median_of(double *numbers, size_t count);
