#include "query/compare/significance.h"

#include <math.h>

// One host's load may lie far out by itself, and the total tells of that. So a row that only moved
// with it gets this part of its chance.
#define WITH_LOAD_CHANCE_PART 0.02

#define LARGE_PART 0.01 // of a stratum's total

enum {
    SAMPLES_MIN = 8,      // fewer, on both sides together, prove nothing
    TYPICAL_ROWS_MIN = 5, // to tell how the load changed
    TYPICAL_SAMPLES_MIN = 30,
};

static bool is_large(const Measurement *row, const Measurement *total)
{
    return MIN(row->samples[SIDE_BASE], row->samples[SIDE_NEW]) >= TYPICAL_SAMPLES_MIN &&
           (row->sides[SIDE_BASE].value >= LARGE_PART * total->sides[SIDE_BASE].value ||
            row->sides[SIDE_NEW].value >= LARGE_PART * total->sides[SIDE_NEW].value);
}

Standard standard_find(const Measurement *rows, size_t count, const Measurement *total)
{
    g_autofree double *ratios = g_new(double, count);
    g_autofree double *variances = g_new(double, count);
    Standard standard = {0};

    for (const Measurement *row = rows; row < rows + count; row++) {
        if (is_large(row, total)) {
            variances[standard.typical_count] = row->absolute.variance;
            ratios[standard.typical_count++] =
                row->sides[SIDE_NEW].value / row->sides[SIDE_BASE].value;
        }
    }
    standard.typical_variance = median_of(variances, standard.typical_count);
    if (standard.typical_count >= TYPICAL_ROWS_MIN) {
        standard.typical_ratio = median_of(ratios, standard.typical_count);
    }
    return standard;
}

bool measurement_can_be_judged(const Measurement *row)
{
    return row->has_spread && row->samples[SIDE_BASE] + row->samples[SIDE_NEW] >= SAMPLES_MIN;
}

// Among many rows some look steady by luck, so none is taken for steadier than the typical one.
static double absolute_chance(const Measurement *row, double typical_variance)
{
    Spread spread = {fmax(row->absolute.variance, typical_variance), row->absolute.freedom};

    return evidence_of_change(row->sides[SIDE_BASE], row->sides[SIDE_NEW], spread).chance;
}

static bool moved_with_load(const Measurement *row, const Standard *standard)
{
    double ratio = row->sides[SIDE_NEW].value / row->sides[SIDE_BASE].value;

    return 2 * fabs(log(standard->typical_ratio)) > fabs(log(ratio));
}

// Hosts differ most in their load, which moves all rows alike. So a row that parts from the typical
// one shows much sooner. That counts only if it is the row that moved, and not the others.
static double relative_chance(const Measurement *row, const Standard *standard)
{
    Sampled base = row->sides[SIDE_BASE];
    Sampled next = row->sides[SIDE_NEW];
    double typical = standard->typical_ratio;
    Spread spread = row->relative;

    if (spread.freedom == 0) {
        return 1;
    }
    spread.variance *= 1 + M_PI_2 / (double)standard->typical_count; // a median's own noise
    return evidence_of_change((Sampled){base.value * typical, base.grain * typical}, next, spread)
        .chance;
}

bool measurement_is_significant(const Measurement *row, const Standard *standard)
{
    if (!measurement_can_be_judged(row)) {
        return false;
    }
    double allowed = standard->allowed_chance;
    double absolute = absolute_chance(row, standard->typical_variance);

    if (standard->typical_ratio == 0) {
        return absolute < allowed;
    }
    if (moved_with_load(row, standard)) {
        bool has_lone_host = MIN(row->host_counts[SIDE_BASE], row->host_counts[SIDE_NEW]) == 1;
        return absolute < allowed * (has_lone_host ? WITH_LOAD_CHANCE_PART : 1);
    }
    return fmin(absolute, relative_chance(row, standard)) < allowed;
}

typedef struct {
    const Measurement *row;
    const Standard *standard;
} Trial;

static bool would_be_significant(const void *context, double ratio)
{
    const Trial *trial = context;
    Measurement grown = *trial->row;

    grown.sides[SIDE_NEW].value = grown.sides[SIDE_BASE].value * ratio;
    return measurement_is_significant(&grown, trial->standard);
}

double measurement_detectable_ratio(const Measurement *row, const Standard *standard)
{
    return least_passing_ratio(would_be_significant, &(Trial){row, standard});
}
