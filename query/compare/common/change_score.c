#include "query/compare/common/change_score.h"

#include <math.h>
#include <stdlib.h>

// A row that appears or vanishes has an infinite log ratio, which no spread could explain. It
// counts as a twentyfold change, so that a job on one host of many is still within the spread.
#define LOG_RATIO_MAX 3.0

static double deviance_term(double count, double expected)
{
    return count > 0 ? 2 * count * log(count / expected) : 0;
}

// The likelihood ratio statistic (G test) for two Poisson counts of one rate. If nothing changed,
// it is distributed as the square of a standard normal score. Unlike a z test, it holds for few
// samples, and for none on one side.
static double deviance(SampledValue a, SampledValue b)
{
    double count_a = a.value / a.sample_weight;
    double count_b = b.value / b.sample_weight;
    double common_value = (count_a + count_b) / (1 / a.sample_weight + 1 / b.sample_weight);

    return deviance_term(count_a, common_value / a.sample_weight) +
           deviance_term(count_b, common_value / b.sample_weight);
}

static double normal_p_value(double z)
{
    return erfc(fabs(z) / M_SQRT2);
}

// Wallace's approximation turns Student's t into a normal score. It takes fractional degrees of
// freedom, and needs no incomplete beta function.
static double student_p_value(double t, double freedom)
{
    return normal_p_value(sqrt(freedom * log1p(t * t / freedom)) * (8 * freedom + 1) /
                          (8 * freedom + 3));
}

ChangeScore change_score(SampledValue from, SampledValue to, Spread spread)
{
    double squared_score = deviance(from, to);

    if (!(squared_score > 1e-9) || from.value == to.value) {
        return (ChangeScore){.score = 0, .p_value = 1};
    }
    double log_ratio = fmax(-LOG_RATIO_MAX, fmin(log(to.value / from.value), LOG_RATIO_MAX));
    // With this variance and no spread, the score is that of the likelihood ratio test.
    double sampling_variance = log_ratio * log_ratio / squared_score;
    double variance = sampling_variance + spread.variance;
    double score = log_ratio / sqrt(variance);

    if (spread.variance == 0 || isinf(spread.freedom)) {
        return (ChangeScore){score, normal_p_value(score)};
    }
    // The Welch-Satterthwaite equation gives the degrees of freedom of a sum of variances. Only the
    // spread is an estimate here, so the more of the sum is sampling noise, the more there are.
    double freedom = spread.freedom * pow(variance / spread.variance, 2);
    return (ChangeScore){score, student_p_value(score, freedom)};
}

// This is a bisection on the logarithm, to within 0.05%.
double least_passing_ratio(bool (*passes)(const void *context, double ratio), const void *context)
{
    double low = 1;
    double high = 1000;

    if (!passes(context, high)) {
        return NAN;
    }
    while (high > low * 1.0005) {
        double middle = sqrt(low * high);
        *(passes(context, middle) ? &high : &low) = middle;
    }
    return high;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *numbers, size_t count)
{
    if (count == 0) {
        return 0;
    }
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    return (numbers[(count - 1) / 2] + numbers[count / 2]) / 2;
}
