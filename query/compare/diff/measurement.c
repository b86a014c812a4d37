#include "query/compare/diff/measurement.h"

#include <math.h>
#include <string.h>

#include "query/compare/diff/host_variance.h"

// With fewer samples than this, a row tells too little about what one of its samples weighs.
#define SAMPLE_WEIGHT_SAMPLES_MIN 30

// If hosts would be expected to have this many samples of a row and have none, they do not run it.
// A Poisson count with a mean of 5 is 0 less than once in 100 times.
#define ABSENCE_SAMPLES_MIN 5

// One side of a row or of the total, summed over the hosts.
typedef struct {
    double sum;
    uint64_t samples;
    double effective_samples; // at least 1
    HostSplit split;
    const ComparedHostSet *averaged_over;
} SideSum;

static SideSum sum_total(const ComparedSide *side)
{
    return (SideSum){side->total, side->samples, MAX(side->load.effective_samples, 1), side->load};
}

static SideSum sum_row(const ComparedHosts *hosts, Side side, const MatchedRow *rows, bool is_split)
{
    char *const *names = hosts->pair->sides->replies[side]->hosts;
    HostSum by_host = {.values = hosts->sides[side].scratch};
    SideSum result = {0};

    // Most rows of a large table have no shares, and do not use the column.
    memset(by_host.values, 0, is_split ? hosts->count * sizeof *by_host.values : 0);
    for (const MatchedRow *item = rows; item != NULL; item = item->next) {
        double before = by_host.sum;
        compared_hosts_add(hosts, side, names, item->row->shares, &by_host);
        // The shares are of the amount that ranks the row, which may not be the one in use.
        if (item->row->shares != NULL && item->amount == item->row->children) {
            result.sum += by_host.sum - before;
        } else {
            result.sum += (double)wide_value(item->amount->weight) * hosts->sides[side].mean_factor;
        }
        result.samples += item->amount->samples;
    }
    result.split = compared_hosts_split(hosts, &by_host);
    // Of several rows only some may have shares, and those would understate the samples.
    bool is_whole = rows != NULL && rows->next == NULL && result.split.effective_samples > 0;
    result.effective_samples =
        is_whole ? result.split.effective_samples : (double)MAX(result.samples, 1);
    return result;
}

static bool has_shares(const MatchedRow *rows)
{
    while (rows != NULL && rows->row->shares == NULL) {
        rows = rows->next;
    }
    return rows != NULL;
}

// Whether none of the hosts that came or went runs the row, as web servers do not run a database.
// Its average over all hosts would change with their number, although nothing has happened to it.
static bool is_only_on_common_hosts(const ComparedHosts *hosts, const SideSum sums[SIDE_COUNT])
{
    double common = (double)hosts->common.size;
    double samples = (double)MAX(sums[SIDE_BASE].samples, sums[SIDE_NEW].samples);

    if (hosts->pair->sides->selects_apart || common == 0 ||
        samples / common * ((double)hosts->count - common) < ABSENCE_SAMPLES_MIN) {
        return false;
    }
    for (const SideSum *sum = sums; sum < sums + SIDE_COUNT; sum++) {
        bool is_known = sum->split.effective_samples > 0;
        if (!is_known && sum->sum > 0) {
            return false;
        }
        for (size_t host = 0; is_known && host < hosts->count; host++) {
            if (sum->split.parts[host] > 0 && hosts->common.equal_parts[host] == 0) {
                return false;
            }
        }
    }
    return true;
}

// A row with few samples, or none, takes the weight of a sample from the total if that is greater.
// This errs towards more noise.
static SampledValue average(const ComparedSide *side, const SideSum *sum)
{
    double host_count = (double)MAX(sum->averaged_over->size, 1);
    double sample_weight = sum->sum / host_count / sum->effective_samples;

    if (sum->effective_samples < SAMPLE_WEIGHT_SAMPLES_MIN) {
        sample_weight =
            fmax(sample_weight, side->total / host_count / MAX(side->load.effective_samples, 1));
    }
    return (SampledValue){sum->sum / host_count, sample_weight};
}

// A row that is a part p of the total moves the total with it, so its part varies by only 1 - p of
// what the row does. The variance of the part is divided by this to undo that.
static double find_damping(const ComparedHosts *hosts, const SideSum sums[SIDE_COUNT])
{
    double part = 0;

    for (Side side = 0; side < SIDE_COUNT; side++) {
        part += sums[side].sum > 0 ? sums[side].sum / hosts->sides[side].total / SIDE_COUNT : 0;
    }
    return pow(1 - fmin(part, 0.9), 2);
}

static void add_host_spread(const ComparedHosts *hosts, const SideSum sums[SIDE_COUNT],
                            RowMeasurement *row)
{
    HostDeviations from_mean[SIDE_COUNT];
    HostDeviations from_load[SIDE_COUNT];
    bool can_pair = hosts->is_paired;

    for (Side side = 0; side < SIDE_COUNT; side++) {
        const SideSum *sum = &sums[side];
        size_t count = sum->averaged_over->size;
        from_mean[side] = (HostDeviations){sum->split, sum->averaged_over->equal_parts, count};
        from_load[side] = (HostDeviations){sum->split, hosts->sides[side].load.parts, count};
        can_pair &= sum->split.effective_samples > 0 || sum->sum == 0;
    }
    __auto_type estimate = can_pair ? host_variance_paired : host_variance_pooled;
    row->absolute = estimate(from_mean, hosts->count, 1);
    row->relative = estimate(from_load, hosts->count, find_damping(hosts, sums));
}

static void add_spread(const ComparedHosts *hosts, const RowMatch *match,
                       const SideSum sums[SIDE_COUNT], RowMeasurement *row)
{
    if (hosts->drift != NULL) {
        row->absolute = drift_absolute(hosts->drift, match);
        row->relative = drift_relative(hosts->drift, match);
        row->relative.variance /= find_damping(hosts, sums);
    } else if (compared_hosts_larger_side(hosts) > 1) {
        add_host_spread(hosts, sums, row);
    }
}

RowMeasurement measurement_take(const ComparedHosts *hosts, const RowMatch *match)
{
    bool is_split =
        match == NULL || has_shares(match->rows[SIDE_BASE]) || has_shares(match->rows[SIDE_NEW]);
    RowMeasurement row = {.has_spread = is_split || compared_hosts_larger_side(hosts) == 1};
    SideSum sums[SIDE_COUNT];

    for (Side side = 0; side < SIDE_COUNT; side++) {
        sums[side] = match != NULL ? sum_row(hosts, side, match->rows[side], is_split)
                                   : sum_total(&hosts->sides[side]);
    }
    bool is_common = match != NULL && is_only_on_common_hosts(hosts, sums);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        sums[side].averaged_over = is_common ? &hosts->common : &hosts->sides[side].hosts;
        row.sides[side] = average(&hosts->sides[side], &sums[side]);
        row.samples[side] = sums[side].samples;
        row.host_counts[side] = sums[side].averaged_over->size;
        row.has_spread &= row.host_counts[side] > 0;
    }
    // A side that was idle throughout has no sample whose weight it could know.
    for (Side side = 0; side < SIDE_COUNT; side++) {
        row.sides[side].sample_weight =
            row.sides[side].sample_weight ?: row.sides[SIDE_COUNT - 1 - side].sample_weight;
    }
    if (row.has_spread) {
        add_spread(hosts, match, sums, &row);
    }
    return row;
}

double measurement_part(const RowMeasurement *row, const RowMeasurement *total, Side side)
{
    return row->sides[side].value * (double)row->host_counts[side] /
           (total->sides[side].value * (double)total->host_counts[side]);
}
