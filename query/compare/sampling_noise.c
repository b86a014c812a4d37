#include "query/compare/sampling_noise.h"

#include <math.h>
#include <stdlib.h>

// What appears or vanishes counts as a twentyfold change, so that spread still weighs against it.
#define LOG_RATIO_MAX 3.0

static double deviance_term(double count, double expected)
{
    return count > 0 ? 2 * count * log(count / expected) : 0;
}

// The likelihood ratio test of two Poisson rates. Unlike a z test, it holds for few samples.
static double deviance(Sampled a, Sampled b)
{
    double count_a = a.value / a.grain;
    double count_b = b.value / b.grain;
    double common = (count_a + count_b) / (1 / a.grain + 1 / b.grain);

    return deviance_term(count_a, common / a.grain) + deviance_term(count_b, common / b.grain);
}

// Both tails of Student's t, by Wallace's approximation.
static double student_tails(double t, double freedom)
{
    double z = sqrt(freedom * log1p(t * t / freedom)) * (8 * freedom + 1) / (8 * freedom + 3);

    return erfc(z / M_SQRT2);
}

Evidence evidence_of_change(Sampled from, Sampled to, Spread spread)
{
    double squared_score = deviance(from, to);

    if (!(squared_score > 1e-9) || from.value == to.value) {
        return (Evidence){0, 1};
    }
    double change = fmax(-LOG_RATIO_MAX, fmin(log(to.value / from.value), LOG_RATIO_MAX));
    double variance = change * change / squared_score + spread.variance;
    double score = change / sqrt(variance);

    if (spread.variance == 0 || isinf(spread.freedom)) {
        return (Evidence){score, erfc(fabs(score) / M_SQRT2)};
    }
    // Satterthwaite's rule, with the sampling noise known exactly.
    double freedom = spread.freedom * pow(variance / spread.variance, 2);
    return (Evidence){score, student_tails(score, freedom)};
}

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
