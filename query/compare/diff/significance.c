#include "query/compare/diff/significance.h"

#include <math.h>

// A single host's load may be far from its peers' for no reason, and would then flag every row at
// once. The total already reports that, so a row that only moved with the load gets this part of
// its significance level.
#define WITH_LOAD_ALPHA_PART 0.02

// A large row is at least this part of the total on one side, and has so many samples on both.
#define LARGE_PART 0.01
#define LARGE_SAMPLES_MIN 30

enum {
    SAMPLES_MIN = 8,    // fewer, on both sides together, prove nothing
    LARGE_ROWS_MIN = 5, // for their median to tell how the load changed
};

static bool is_large(const RowMeasurement *row, const RowMeasurement *total)
{
    return MIN(row->samples[SIDE_BASE], row->samples[SIDE_NEW]) >= LARGE_SAMPLES_MIN &&
           (row->sides[SIDE_BASE].value >= LARGE_PART * total->sides[SIDE_BASE].value ||
            row->sides[SIDE_NEW].value >= LARGE_PART * total->sides[SIDE_NEW].value);
}

// The median ratio estimates the change in load. The ratio of the totals would not do, because one
// large row that really changed would move it and make all the others look changed.
SignificanceCriteria significance_criteria(const RowMeasurement *rows, size_t count,
                                           const RowMeasurement *total)
{
    g_autofree double *ratios = g_new(double, count);
    g_autofree double *variances = g_new(double, count);
    SignificanceCriteria criteria = {0};

    for (const RowMeasurement *row = rows; row < rows + count; row++) {
        if (is_large(row, total)) {
            variances[criteria.large_count] = row->absolute.variance;
            ratios[criteria.large_count] = row->sides[SIDE_NEW].value / row->sides[SIDE_BASE].value;
            criteria.large_count++;
        }
    }
    criteria.typical_variance = median_of(variances, criteria.large_count);
    if (criteria.large_count >= LARGE_ROWS_MIN) {
        criteria.typical_ratio = median_of(ratios, criteria.large_count);
    }
    return criteria;
}

bool significance_can_be_tested(const RowMeasurement *row)
{
    return row->has_spread && row->samples[SIDE_BASE] + row->samples[SIDE_NEW] >= SAMPLES_MIN;
}

// Among many rows some look steady by luck, so the typical row's variance is a floor for all.
static double absolute_p_value(const RowMeasurement *row, double typical_variance)
{
    Spread spread = {fmax(row->absolute.variance, typical_variance), row->absolute.freedom};

    return change_score(row->sides[SIDE_BASE], row->sides[SIDE_NEW], spread).p_value;
}

// Hosts differ most in their load, which moves all rows alike. This test scales the base by the
// typical ratio, and so needs only the much smaller spread of the row's part of the total.
static double relative_p_value(const RowMeasurement *row, const SignificanceCriteria *criteria)
{
    SampledValue base = row->sides[SIDE_BASE];
    SampledValue scaled = {base.value * criteria->typical_ratio,
                           base.sample_weight * criteria->typical_ratio};
    Spread spread = row->relative;

    if (spread.freedom == 0) {
        return 1;
    }
    // The typical ratio is noisy too: the median of n values has pi / 2n of the variance of one.
    spread.variance *= 1 + M_PI_2 / (double)criteria->large_count;
    return change_score(scaled, row->sides[SIDE_NEW], spread).p_value;
}

// Whether the row moved less than twice as far as the typical row. The relative test must not count
// then, or a row that stood still while all others grew would be reported as changed.
static bool moved_with_load(const RowMeasurement *row, const SignificanceCriteria *criteria)
{
    double ratio = row->sides[SIDE_NEW].value / row->sides[SIDE_BASE].value;

    return 2 * fabs(log(criteria->typical_ratio)) > fabs(log(ratio));
}

bool significance_test(const RowMeasurement *row, const SignificanceCriteria *criteria)
{
    if (!significance_can_be_tested(row)) {
        return false;
    }
    double absolute = absolute_p_value(row, criteria->typical_variance);

    if (criteria->typical_ratio == 0) {
        return absolute < criteria->alpha;
    }
    if (moved_with_load(row, criteria)) {
        bool has_single_host = MIN(row->host_counts[SIDE_BASE], row->host_counts[SIDE_NEW]) == 1;
        return absolute < criteria->alpha * (has_single_host ? WITH_LOAD_ALPHA_PART : 1);
    }
    return fmin(absolute, relative_p_value(row, criteria)) < criteria->alpha;
}

typedef struct {
    const RowMeasurement *row;
    const SignificanceCriteria *criteria;
} GrowthTrial;

static bool would_be_significant(const void *context, double ratio)
{
    const GrowthTrial *trial = context;
    RowMeasurement grown = *trial->row;

    grown.sides[SIDE_NEW].value = grown.sides[SIDE_BASE].value * ratio;
    return significance_test(&grown, trial->criteria);
}

double significance_detectable_ratio(const RowMeasurement *row,
                                     const SignificanceCriteria *criteria)
{
    return least_passing_ratio(would_be_significant, &(GrowthTrial){row, criteria});
}
