// Estimates how much an amount varies from host to host, beyond sampling noise.
//
// This is the between-host variance of a random effects model, found by the method of moments. The
// results are variances of the log ratio of the sides' means, as change_score() takes them.
#pragma once

#include "query/compare/diff/compared_hosts.h"

// An amount on one side.
typedef struct {
    HostSplit split;

    // A column of the parts that the hosts would have if they did not vary: either equal parts, or
    // their parts of the load.
    const double *expected;
    size_t host_count;
} HostDeviations;

// In both, the columns have `count` items, and the observed variance is divided by `damping`.

// As in a paired t test: only the change of each host from one side to the other counts, so a host
// that is always busier than the rest adds nothing.
Spread host_variance_paired(const HostDeviations sides[SIDE_COUNT], size_t count, double damping);

// As in a two-sample t test with a pooled variance. The sides are assumed to vary alike, so that
// one canary can be judged by the spread of its many peers.
Spread host_variance_pooled(const HostDeviations sides[SIDE_COUNT], size_t count, double damping);
