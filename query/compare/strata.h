// A key that describes a host, such as its name, kernel or a label, divides the hosts into strata.
// A row is averaged over, and judged among, only the hosts of its own stratum.
#pragma once

#include "query/compare/host_variance.h"

typedef struct {
    Roster *roster;
    GPtrArray *matches;
} Stratum;

// All the hosts, with all of `matches`, an array of Match. The arguments must outlive the result.
Stratum *stratum_of_all(const Pair *pair, GArray *matches);
void stratum_free(Stratum *stratum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stratum, stratum_free)

// A new array of Stratum, in which each match is once. Without TABLE_STRATA there is one.
GPtrArray *strata_find(const Pair *pair, GArray *matches);
