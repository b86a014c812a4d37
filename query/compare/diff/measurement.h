// Averages one row of a diff over the hosts of each side, and finds how uncertain that is.
#pragma once

#include "query/compare/diff/compared_hosts.h"

typedef struct {
    SampledValue sides[SIDE_COUNT]; // per host, in the basis
    uint64_t samples[SIDE_COUNT];
    size_t host_counts[SIDE_COUNT]; // that the values are averaged over
    bool has_spread; // false if a side has no hosts, or the replies do not split the row by host
    Spread absolute; // of the row itself
    Spread relative; // of the row as a part of each host's total; its freedom is 0 if unknown
} RowMeasurement;

// Measures a row, or the hosts' total if `match` is NULL. It overwrites their scratch columns.
RowMeasurement measurement_take(const ComparedHosts *hosts, const RowMatch *match);

// The row's part of the total on one side. The two may be averaged over different hosts.
double measurement_part(const RowMeasurement *row, const RowMeasurement *total, Side side);
