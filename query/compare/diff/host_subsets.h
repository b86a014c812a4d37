// A sort key that describes a host, such as its name, its kernel or a label, divides the hosts into
// subsets. A row is averaged over, and judged among, only the hosts of its own subset.
// Statisticians call this stratification.
#pragma once

#include "query/compare/diff/compared_hosts.h"

typedef struct {
    ComparedHosts *hosts;
    GPtrArray *matches; // of RowMatch: the rows of these hosts
} HostSubset;

// All the hosts, with all of `matches`, an array of RowMatch. The arguments must outlive the
// result.
HostSubset *host_subset_of_all(const EventPair *pair, GArray *matches);
void host_subset_free(HostSubset *subset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostSubset, host_subset_free)

// A new array of HostSubset, in which each match is once. Without TABLE_HOST_SUBSETS there is one.
GPtrArray *host_subsets_find(const EventPair *pair, GArray *matches);
