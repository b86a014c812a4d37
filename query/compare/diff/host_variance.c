#include "query/compare/diff/host_variance.h"

#include <math.h>

// The prior: hosts differ by 10%. It has the weight of an observation of five hosts.
#define PRIOR_VARIANCE (0.1 * 0.1)
#define PRIOR_FREEDOM 4.0

// How much more of the amount a host has than expected, as a part of the side's sum.
static double residual(const HostDeviations *side, size_t host)
{
    return side->split.effective_samples > 0 ? side->split.parts[host] - side->expected[host] : 0;
}

static double sampling_variance(const HostDeviations *side)
{
    return side->split.effective_samples > 0 ? 1 / side->split.effective_samples : 0;
}

// The sum of the hosts' squared relative deviations, less what sampling explains. If n samples fall
// at random on h equal hosts, the squared residuals are expected to sum to (1 - 1/h) / n. A
// residual times h is relative to one host's part.
static double excess_squares(double residual_squares, double sampling, double hosts)
{
    return hosts * hosts * fmax(residual_squares - sampling * (1 - 1 / hosts), 0);
}

// A few hosts can agree by luck, and their variance would then make any change significant. So it
// is shrunk towards the prior, as in a moderated t test. `mean_factor` turns the variance of one
// host into that of the difference between the sides' means.
static Spread shrink_to_prior(double squares, double freedom, double mean_factor)
{
    double variance = (squares + PRIOR_FREEDOM * PRIOR_VARIANCE) / (freedom + PRIOR_FREEDOM);

    return (Spread){variance * mean_factor, freedom + PRIOR_FREEDOM};
}

Spread host_variance_paired(const HostDeviations sides[SIDE_COUNT], size_t count, double damping)
{
    const HostDeviations *base = &sides[SIDE_BASE];
    const HostDeviations *next = &sides[SIDE_NEW];
    double squares = 0;
    double part_sum = 0;
    double part_squares = 0;

    for (size_t host = 0; host < count; host++) {
        double shift = residual(next, host) - residual(base, host);
        double part = base->split.parts[host] + next->split.parts[host];
        squares += shift * shift;
        part_sum += part;
        part_squares += part * part;
    }
    // An amount that only a few of the hosts have is known only as well as those few can tell. So
    // this is Kish's effective number of hosts, and not their count.
    double hosts = part_sum * part_sum / part_squares;
    double sampling = sampling_variance(base) + sampling_variance(next);
    return shrink_to_prior(excess_squares(squares, sampling, hosts) / damping, hosts - 1,
                           1 / hosts);
}

Spread host_variance_pooled(const HostDeviations sides[SIDE_COUNT], size_t count, double damping)
{
    double excess = 0;
    double freedom = 0;
    double mean_factor = 0;

    for (const HostDeviations *side = sides; side < sides + SIDE_COUNT; side++) {
        double hosts = (double)MAX(side->host_count, 1);
        double squares = 0;
        for (size_t host = 0; host < count; host++) {
            squares += residual(side, host) * residual(side, host);
        }
        excess += excess_squares(squares, sampling_variance(side), hosts);
        freedom += side->split.effective_samples > 0 ? hosts - 1 : 0;
        mean_factor += 1 / hosts;
    }
    return shrink_to_prior(excess / damping, freedom, mean_factor);
}
