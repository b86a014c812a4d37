#include "query/compare/outliers/peer_statistics.h"

#include <math.h>

// For normal data, the MAD times this is the standard deviation.
#define MAD_TO_DEVIATION 1.4826

// The MAD of n values is as precise as the standard deviation of 0.37 n, so each host gives it so
// many degrees of freedom.
#define MAD_EFFICIENCY 0.37

// Hosts are never taken to agree more closely than 1%.
#define SPREAD_MIN 0.01

// A row's deviation is at least the typical row's, which rests on many rows. That is worth so many
// more degrees of freedom.
#define TYPICAL_FREEDOM 10.0

// The test for heavy tails. A member starts to count as far out at this score, and counts in full
// from a score that is 1 higher. Normal data passes 3.3 once in 1,000 times.
#define FAR_SCORE 3.3
#define FAR_MEMBERS_MAX 2  // more than this, and than a tenth of the group, make the tails heavy
#define FAR_ROWS 200       // only the heaviest rows are looked at
#define FAR_SAMPLES_MIN 20 // and only if the median host has so many samples of them

// Turns a deviation that was found from the MAD into the scale of Student's t with 3 degrees of
// freedom. It is the ratio of the upper quartiles of the two distributions, 0.6745 / 0.7649.
#define HEAVY_SCALE 0.882

// Copies a column of the shares, or their samples if `column` is NULL, into an array by member.
static void gather_by_member(const PeerStatistics *statistics, const Pfleet__Shares *shares,
                             const double *column, double *values)
{
    for (size_t i = 0; i < statistics->size; i++) {
        values[i] = 0;
    }
    for (size_t i = 0; i < shares->n_host; i++) {
        uint32_t member = statistics->member_numbers[shares->host[i]];
        if (member != 0) {
            values[member - 1] += column != NULL ? column[i] : (double)shares->samples[i];
        }
    }
}

static double *new_column(const PeerStatistics *statistics)
{
    return arena_alloc(statistics->arena, statistics->size * sizeof(double));
}

static double median_in(const PeerStatistics *statistics, const double *values)
{
    g_autofree double *copy = g_memdup2(values, statistics->size * sizeof *values);

    return median_of(copy, statistics->size);
}

// The relative standard deviation of the values, estimated from their MAD. The variance that so
// many samples would have by sampling alone is taken off, because change_score() adds that back.
static double relative_deviation(const PeerStatistics *statistics, const double *values,
                                 double median, double samples)
{
    g_autofree double *distances = g_new(double, statistics->size);
    double size = (double)statistics->size;

    if (median == 0) {
        return 0;
    }
    for (size_t i = 0; i < statistics->size; i++) {
        distances[i] = fabs(values[i] / median - 1);
    }
    // A small group lies closer to its own median than to the true one.
    double deviation =
        MAD_TO_DEVIATION * median_of(distances, statistics->size) * size / (size - 1);
    return sqrt(fmax(deviation * deviation - 1 / samples, 0));
}

// Each member's part of a row, in a new array.
static double *find_parts(const PeerStatistics *statistics, const Pfleet__Row *row)
{
    double *parts = g_new(double, statistics->size);

    gather_by_member(statistics, row->shares, row->shares->weight, parts);
    for (size_t i = 0; i < statistics->size; i++) {
        parts[i] = statistics->weights[i] > 0 ? parts[i] / statistics->weights[i] : 0;
    }
    return parts;
}

static PeerRow describe_row(const PeerStatistics *statistics, const Pfleet__Row *row, double *parts)
{
    double median = median_in(statistics, parts);

    return (PeerRow){
        row, parts, median,
        relative_deviation(statistics, parts, median, median * statistics->median_samples)};
}

static void add_row(PeerStatistics *statistics, const Pfleet__Row *row)
{
    g_autofree double *parts = find_parts(statistics, row);
    double most = 0;

    for (size_t i = 0; i < statistics->size; i++) {
        most = fmax(most, parts[i]);
    }
    if (most >= PART_DIFFERENCE_MIN) {
        PeerRow peer_row = describe_row(statistics, row, g_steal_pointer(&parts));
        g_array_append_val(statistics->rows, peer_row);
    }
}

static bool is_usual(const PeerRow *peer_row)
{
    return peer_row->median >= PART_DIFFERENCE_MIN && peer_row->median < 1;
}

// A row that is a part p of the total moves the total with it, so its part varies by only 1 - p of
// what the row does. That is undone here, so that rows of all sizes can be pooled.
static double typical_deviation(const PeerStatistics *statistics)
{
    g_autofree double *deviations = g_new(double, statistics->rows->len);
    size_t count = 0;

    for (size_t i = 0; i < statistics->rows->len; i++) {
        const PeerRow *peer_row = &g_array_index(statistics->rows, PeerRow, i);
        if (is_usual(peer_row)) {
            deviations[count++] = peer_row->deviation / (1 - peer_row->median);
        }
    }
    return median_of(deviations, count);
}

static void clear_row(void *peer_row)
{
    g_free(((PeerRow *)peer_row)->parts);
}

// The factor by which the member's total changes the part of a row whose own amount is usual.
static double dilution(const PeerStatistics *statistics, size_t member)
{
    const double *totals = statistics->median_rate > 0 ? statistics->rates : statistics->weights;

    return totals[member] > 0 ? median_in(statistics, totals) / totals[member] : 1;
}

// The median ratio of the member's parts to the group's, which a few unusual rows do not move. If
// one new row takes half of a host, this is 0.5, and the other rows are not to blame for having
// shrunk. Two rows have no median that tells which of them moved, so the member's total decides
// then.
static double usual_ratio(const PeerStatistics *statistics, size_t member)
{
    g_autofree double *ratios = g_new(double, statistics->rows->len);
    size_t count = 0;

    for (size_t i = 0; i < statistics->rows->len; i++) {
        const PeerRow *peer_row = &g_array_index(statistics->rows, PeerRow, i);
        if (is_usual(peer_row)) {
            ratios[count++] = peer_row->parts[member] / peer_row->median;
        }
    }
    if (count == 2) {
        return median_of((double[]){ratios[0], ratios[1], dilution(statistics, member)}, 3);
    }
    return count > 2 ? median_of(ratios, count) : dilution(statistics, member);
}

// Among many rows some look steady by luck, so the typical row's deviation is a floor for all.
static double deviation_of(const PeerStatistics *statistics, const PeerRow *peer_row)
{
    return fmax(peer_row->deviation, statistics->typical_deviation * (1 - peer_row->median));
}

// Raises the weight, from 0 to 1, of the members that are far out in this row. Only differences
// that are too small to be reported count, so that a real outlier cannot make the tails look heavy.
static void mark_far_members(const PeerStatistics *statistics, const Pfleet__Row *row,
                             double *far_weights)
{
    g_autofree double *parts = find_parts(statistics, row);
    PeerRow peer_row = describe_row(statistics, row, parts);
    Spread spread = {pow(fmax(deviation_of(statistics, &peer_row), SPREAD_MIN), 2), INFINITY};
    double sample_weight = M_PI_2 / (double)statistics->size / statistics->median_samples;

    for (size_t i = 0;
         i < statistics->size && peer_row.median * statistics->median_samples >= FAR_SAMPLES_MIN;
         i++) {
        SampledValue expected = {peer_row.median * statistics->usual_ratios[i], sample_weight};
        SampledValue own = {parts[i], 1 / fmax(statistics->samples[i], 1)};
        if (fabs(own.value - expected.value) < PART_DIFFERENCE_MIN) {
            double score = fabs(change_score(expected, own, spread).score);
            far_weights[i] = fmax(far_weights[i], fmin(score - FAR_SCORE, 1));
        }
    }
}

// In some fleets every host is far out in something, and a normal model would report one of them
// most of the time. It counts hosts and not rows, since one real outlier may differ in many rows.
static bool has_heavy_tails(const PeerStatistics *statistics, const Pfleet__Profile *profile)
{
    g_autofree double *far_weights = g_new0(double, statistics->size);
    double count = 0;

    for (size_t i = 0; i < MIN(profile->n_rows, FAR_ROWS) && profile->rows[i]->shares != NULL;
         i++) {
        mark_far_members(statistics, profile->rows[i], far_weights);
    }
    for (size_t i = 0; i < statistics->size; i++) {
        count += far_weights[i];
    }
    // Where hosts are nearly alike, tails seldom reach as far as a difference that is reported.
    double caution = statistics->typical_deviation < 2 * SPREAD_MIN ? 1.5 : 1;
    return count > caution * fmax(FAR_MEMBERS_MAX, (double)statistics->size / 10);
}

PeerStatistics peer_statistics_find(const Pfleet__Profile *profile, size_t host_count,
                                    const PeerGroup *group)
{
    PeerStatistics statistics = {group, arena_new(), group->hosts->len,
                                 g_new0(uint32_t, host_count),
                                 .rows = g_array_new(false, false, sizeof(PeerRow))};
    const Pfleet__Shares *totals = profile->shares;

    g_array_set_clear_func(statistics.rows, clear_row);
    for (uint32_t i = 0; i < statistics.size; i++) {
        statistics.member_numbers[g_array_index(group->hosts, uint32_t, i)] = i + 1;
    }
    gather_by_member(&statistics, totals, totals->weight,
                     statistics.weights = new_column(&statistics));
    gather_by_member(&statistics, totals, totals->rate, statistics.rates = new_column(&statistics));
    gather_by_member(&statistics, totals, NULL, statistics.samples = new_column(&statistics));
    statistics.median_samples = fmax(median_in(&statistics, statistics.samples), 1);
    statistics.median_rate = median_in(&statistics, statistics.rates);
    statistics.rate_deviation = relative_deviation(
        &statistics, statistics.rates, statistics.median_rate, statistics.median_samples);
    for (size_t i = 0; i < profile->n_rows && profile->rows[i]->shares != NULL; i++) {
        add_row(&statistics, profile->rows[i]);
    }
    statistics.typical_deviation = typical_deviation(&statistics);
    statistics.usual_ratios = new_column(&statistics);
    for (size_t member = 0; member < statistics.size; member++) {
        statistics.usual_ratios[member] = usual_ratio(&statistics, member);
    }
    statistics.has_heavy_tails = has_heavy_tails(&statistics, profile);
    return statistics;
}

void peer_statistics_clear(PeerStatistics *statistics)
{
    g_array_unref(statistics->rows);
    g_free(statistics->member_numbers);
    arena_free(statistics->arena);
}

// The two-sided p-value of Student's t with 3 degrees of freedom, which has a closed form.
static double heavy_tail_p_value(double t)
{
    double x = t / sqrt(3);

    return 1 - M_2_PI * (atan(x) + x / (1 + x * x));
}

// Tests `own` against `median`. `whole` is the median host's total, in the same unit.
static ChangeScore test_against_median(const PeerStatistics *statistics, SampledValue own,
                                       double median, double whole, Spread spread)
{
    // The median of n hosts has pi / 2n of the variance of one.
    double median_noise = M_PI_2 / (double)statistics->size;
    double sample_weight = whole / statistics->median_samples;

    // The median of a Poisson count is up to ln 2 below its mean, which matters for few samples.
    double level = own.value > median ? fmin(median + M_LN2 * sample_weight, own.value) : median;
    spread.variance = fmax(spread.variance, SPREAD_MIN * SPREAD_MIN) * (1 + median_noise);
    spread.freedom += MAD_EFFICIENCY * (double)statistics->size;
    ChangeScore test =
        change_score((SampledValue){level, sample_weight * median_noise}, own, spread);
    if (statistics->has_heavy_tails) {
        // The difference must also be rare among hosts that follow Student's t.
        double change = fabs(log(fmax(own.value, own.sample_weight) / fmax(level, sample_weight)));
        test.p_value =
            fmax(test.p_value, heavy_tail_p_value(change / (HEAVY_SCALE * sqrt(spread.variance))));
    }
    return test;
}

ChangeScore peer_statistics_test_part(const PeerStatistics *statistics, const PeerRow *peer_row,
                                      SampledValue own, double expected)
{
    Spread spread = {pow(deviation_of(statistics, peer_row), 2), TYPICAL_FREEDOM};

    if (fabs(own.value - expected) < PART_DIFFERENCE_MIN) {
        return (ChangeScore){0, 1};
    }
    return test_against_median(statistics, own, expected, 1, spread);
}

ChangeScore peer_statistics_test_load(const PeerStatistics *statistics, SampledValue own)
{
    return test_against_median(statistics, own, statistics->median_rate, statistics->median_rate,
                               (Spread){pow(statistics->rate_deviation, 2)});
}
