// The hosts over which a diff averages its rows: which are on each side, and the load of each.
//
// Every host has an index, which is the same on both sides. A "column" is an array of doubles with
// an item for each index.
#pragma once

#include "query/compare/diff/drift.h"

// The hosts of one side, as a reply gives them.
typedef struct {
    char *const *names;           // by the indices in `totals`
    const Pfleet__Shares *totals; // NULL if no host has samples
    GHashTable *idle;             // the names of all hosts that reported but have no samples
} HostTotals;

// Some of the hosts.
typedef struct {
    size_t size;
    double *equal_parts; // a column: 1 / size for these hosts, and 0 for the others
} ComparedHostSet;

// How an amount is divided among the hosts of one side.
typedef struct {
    double *parts; // a column that sums to 1

    // So many samples of equal weight would be as noisy as the real ones, whose weight may differ
    // from host to host. This is Kish's effective sample size. It is 0 if `parts` is not known.
    double effective_samples;
} HostSplit;

typedef struct {
    ComparedHostSet hosts;
    double *factors;    // a column: what takes each host's weights to the basis
    double mean_factor; // the same for a weight that is not split by host
    double seconds;     // the time that the first host covered
    double total;       // in the basis, summed over the hosts
    uint64_t samples;   // of the total
    HostSplit load;     // of the total
    double *scratch;    // a column for the row that is being measured
} ComparedSide;

typedef struct {
    const EventPair *pair;
    Arena *arena;
    GHashTable *numbers; // by a host's name: its index plus 1
    size_t count;
    ComparedSide sides[SIDE_COUNT];
    ComparedHostSet common; // the hosts that are on both sides
    bool is_paired;         // so many are on both that each can be compared with itself
    Drift *drift;           // NULL unless each side is the rate of one host
} ComparedHosts;

// `matches` holds pointers to the RowMatch of all rows of these hosts. The pair must outlive the
// result.
ComparedHosts *compared_hosts_new(const EventPair *pair, const HostTotals totals[SIDE_COUNT],
                                  const GPtrArray *matches);
void compared_hosts_free(ComparedHosts *hosts);

// The number of hosts on the side that has more.
size_t compared_hosts_larger_side(const ComparedHosts *hosts);
Pfleet__Noise compared_hosts_noise(const ComparedHosts *hosts);

// A sum of hosts' values in the making.
typedef struct {
    double *values; // a column, which starts as zeros
    double sum;
    double variance; // of the sum, from sampling
} HostSum;

// Adds shares, taken to the basis, to the sum. `names` are the hosts of the shares' reply.
void compared_hosts_add(const ComparedHosts *hosts, Side side, char *const *names,
                        const Pfleet__Shares *shares, HostSum *sum);

// Turns the sum's column into parts of the sum, in place.
HostSplit compared_hosts_split(const ComparedHosts *hosts, const HostSum *sum);
