// The hosts that are unlike the median of their peers. docs/guides/comparing.md has the method.
#pragma once

#include "query/compare/peers.h"

// For Query.top and Query.by_host: so many of the fleet's heaviest rows are looked at.
#define OUTLIER_ROWS 2000

// The part of a host that the row of Sensitivity.row_ratio has.
#define OUTLIER_EXAMPLE_PART 0.05

// A row of which a host has too much or too little.
typedef struct {
    const Pfleet__Row *row;
    double percent; // of the host's total
    double peer_percent;
} Cause;

typedef struct {
    uint32_t host; // an index of the reply's hosts
    const PeerGroup *group;
    double score; // in standard deviations, of whatever is oddest about it
    double rate;  // of its total
    double peer_rate;
    bool has_odd_load;
    GArray *causes;      // of Cause, the largest difference first
    GArray *differences; // of Difference
} Outlier;

// The least differences from its peers that would have made a host an outlier; NAN if none would.
typedef struct {
    double load_ratio;
    double row_ratio;
    bool has_heavy_tails;
} Sensitivity;

// An array of Outlier, the oddest first. The profile has shares of the hosts that `peers` knows.
// Unless `sensitivities` is NULL, it gets a Sensitivity for each of the peers' groups.
GArray *outliers_find(const Pfleet__Profile *profile, size_t host_count, const Peers *peers,
                      GArray *sensitivities);
