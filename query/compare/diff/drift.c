#include "query/compare/diff/drift.h"

#include <math.h>
#include <string.h>

enum {
    BUCKETS_WANTED = 24,
    BUCKETS_MIN = 3,
};

// Neighbouring points of a random walk are so alike that its variance has only about this many
// degrees of freedom, however many buckets there are.
#define WALK_FREEDOM 3.0

// Without enough batches, the load is taken to drift by 10%, and a row's part of it by 3%.
static const Spread assumed_absolute = {0.1 * 0.1, 30};
static const Spread assumed_relative = {0.03 * 0.03, 30};

// One side's buckets that have samples, in order of time.
typedef struct {
    GPtrArray *times;   // their cells
    double *time_parts; // each bucket's part of the time in them all
    double *load_parts; // each bucket's part of the total
    double samples;
    double idle_part; // the part of the host's time that is in none of these buckets
} DriftTimeline;

struct Drift {
    DriftTimeline timelines[SIDE_COUNT];
};

// What one side adds to the variance of a log ratio.
typedef struct {
    // Both are estimates from which sampling noise was taken away, so they may be negative.
    double slow; // from the random walk
    double fast; // from what is independent from one bucket to the next

    double estimate_variance; // how much sampling noise makes those estimates vary
    double freedom;
} DriftVariance;

uint64_t drift_bucket_ns(const Pfleet__Profile *profile)
{
    // Multiples of these can be answered from the store's roll-ups, or hold whole batches of an
    // agent.
    static const uint64_t steps_ns[] = {NS_PER_HOUR, 5 * NS_PER_MINUTE, 10 * NS_PER_SECOND,
                                        NS_PER_SECOND, NS_PER_MS};
    double seconds = 0;

    for (size_t i = 0; i < profile->shares->n_host; i++) {
        seconds = fmax(seconds, shares_seconds(profile->shares, i));
    }
    uint64_t wanted_ns = (uint64_t)fmin(seconds * NS_PER_SECOND / BUCKETS_WANTED, NS_PER_DAY);
    for (size_t i = 0; i < G_N_ELEMENTS(steps_ns); i++) {
        if (wanted_ns >= steps_ns[i]) {
            return wanted_ns / steps_ns[i] * steps_ns[i];
        }
    }
    return NS_PER_MS;
}

static char *time_of(const MatchedRow *item)
{
    return item->row->cells[item->row->n_cells - 1];
}

// RFC 3339 sorts as text, but for a whole second, whose "Z" must come before the fractions.
static int compare_times(const void *a, const void *b)
{
    const char *first = *(char *const *)a;
    const char *second = *(char *const *)b;

    return strncmp(first, second, MIN(strcspn(first, "Z"), strcspn(second, "Z")))
               ?: (int)strlen(first) - (int)strlen(second);
}

static size_t bucket_of(const DriftTimeline *timeline, const MatchedRow *item)
{
    char *time = time_of(item);
    void **found =
        bsearch(&time, timeline->times->pdata, timeline->times->len, sizeof time, compare_times);

    return (size_t)(found - timeline->times->pdata);
}

static GPtrArray *list_times(const GPtrArray *matches, Side side)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *times = g_ptr_array_new();

    for (size_t i = 0; i < matches->len; i++) {
        const RowMatch *match = matches->pdata[i];
        for (const MatchedRow *item = match->rows_in[TABLE_TIMELINE][side]; item != NULL;
             item = item->next) {
            if (g_hash_table_add(seen, time_of(item))) {
                g_ptr_array_add(times, time_of(item));
            }
        }
    }
    g_ptr_array_sort(times, compare_times);
    return times;
}

// Divides the numbers by their sum, which it returns.
static double normalize(double *numbers, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++) {
        sum += numbers[i];
    }
    for (size_t i = 0; i < count && sum > 0; i++) {
        numbers[i] /= sum;
    }
    return sum;
}

static DriftTimeline timeline_new(const GPtrArray *matches, Side side, double seconds)
{
    DriftTimeline timeline = {.times = list_times(matches, side)};
    size_t count = timeline.times->len;

    timeline.time_parts = g_new0(double, count);
    timeline.load_parts = g_new0(double, count);
    for (size_t i = 0; i < matches->len; i++) {
        const RowMatch *match = matches->pdata[i];
        for (const MatchedRow *item = match->rows_in[TABLE_TIMELINE][side]; item != NULL;
             item = item->next) {
            const Pfleet__Amount *self = item->row->self;
            size_t bucket = bucket_of(&timeline, item);
            timeline.load_parts[bucket] += (double)wide_value(self->weight);
            timeline.samples += (double)self->samples;
            if (self->rate > 0) {
                timeline.time_parts[bucket] = (double)wide_value(self->weight) / self->rate;
            }
        }
    }
    normalize(timeline.load_parts, count);
    timeline.idle_part = fmax(1 - normalize(timeline.time_parts, count) / seconds, 0);
    return timeline;
}

Drift *drift_new(const GPtrArray *matches, const double seconds[SIDE_COUNT])
{
    Drift *drift = g_new(Drift, 1);

    for (Side side = 0; side < SIDE_COUNT; side++) {
        drift->timelines[side] = timeline_new(matches, side, seconds[side]);
    }
    return drift;
}

void drift_free(Drift *drift)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        g_ptr_array_unref(drift->timelines[side].times);
        g_free(drift->timelines[side].time_parts);
        g_free(drift->timelines[side].load_parts);
    }
    g_free(drift);
}

static bool is_long_enough(const DriftTimeline *timeline)
{
    return timeline->times->len >= BUCKETS_MIN;
}

bool drift_is_measured(const Drift *drift)
{
    return is_long_enough(&drift->timelines[SIDE_BASE]) ||
           is_long_enough(&drift->timelines[SIDE_NEW]);
}

// Splits the variance of the buckets by the method of moments. `parts` are an amount's parts in
// each bucket, and `expected` those that a steady amount would have.
static DriftVariance split_variance(const double *parts, const double *expected, size_t count,
                                    double samples, double idle_part)
{
    double buckets = (double)count;
    double variance = 0;
    double covariance = 0; // the autocovariance at a lag of one bucket
    double previous = 0;

    // These are Pearson residuals, so `variance` is a chi-squared statistic divided by the samples.
    for (size_t i = 0; i < count; i++) {
        double residual = expected[i] > 0 ? (parts[i] - expected[i]) / sqrt(expected[i]) : 0;
        variance += residual * residual;
        covariance += residual * previous;
        previous = residual;
    }
    double sampling = (buckets - 1) / samples;
    double excess = variance - sampling;
    // Residuals sum to 0, which biases their autocovariance downwards, so that is corrected. On
    // average this is 0 for independent buckets, and for a random walk it is the walk's variance.
    double walk = (covariance + variance / buckets) * (buckets + 3.5) / buckets;
    // A walk may look independent by luck, and more easily with few buckets. So a part of the
    // excess variance counts as a walk anyway. Its size is empirical.
    double hidden_walk = 12 * excess / (buckets * buckets);
    // Buckets without samples are not listed. They add the variance of a load that is on or off.
    double idle_variance = idle_part / (1 - idle_part);

    // The end of a random walk differs from the walk's mean by twice the walk's variance.
    return (DriftVariance){
        .slow = 2 * (walk + hidden_walk),
        .fast = (excess + idle_variance) / (buckets - 1),
        .estimate_variance = 4 * sampling * sampling / buckets,
        .freedom = buckets - 1,
    };
}

// The result has no degrees of freedom if the side has too few buckets or samples.
static DriftVariance side_variance(const DriftTimeline *timeline, const MatchedRow *row,
                                   bool is_total, bool is_relative)
{
    size_t count = timeline->times->len;
    g_autofree double *parts = g_new0(double, count);
    double samples = is_total ? timeline->samples : 0;

    for (const MatchedRow *item = row; item != NULL; item = item->next) {
        parts[bucket_of(timeline, item)] += (double)wide_value(item->amount->weight);
        samples += (double)item->amount->samples;
    }
    if (!is_long_enough(timeline) || samples < BUCKETS_MIN || timeline->idle_part >= 1) {
        return (DriftVariance){0};
    }
    normalize(parts, count);
    return split_variance(is_total ? timeline->load_parts : parts,
                          is_relative ? timeline->load_parts : timeline->time_parts, count, samples,
                          is_relative ? 0 : timeline->idle_part);
}

// Adds up both sides. The walk counts only as far as it is `margin` standard errors above 0.
static Spread find_spread(const Drift *drift, const RowMatch *match, bool is_relative,
                          double margin)
{
    DriftVariance sum = {0};
    double sides = 0;

    for (Side side = 0; side < SIDE_COUNT; side++) {
        const MatchedRow *row = match != NULL ? match->rows_in[TABLE_TIMELINE][side] : NULL;
        DriftVariance one = side_variance(&drift->timelines[side], row, match == NULL, is_relative);
        sum.slow += one.slow;
        sum.fast += one.fast;
        sum.estimate_variance += one.estimate_variance;
        sum.freedom += one.freedom;
        sides += one.freedom > 0;
    }
    if (sides == 0) {
        return is_relative ? assumed_relative : assumed_absolute;
    }
    double slow = fmax(sum.slow - margin * sqrt(sum.estimate_variance), 0);
    double fast = fmax(sum.fast, 0);
    double variance = slow + fast;
    // This is the denominator of the Welch-Satterthwaite equation for the degrees of freedom.
    double uncertainty = slow * slow / (sides * WALK_FREEDOM) + fast * fast / sum.freedom;

    // A side without an estimate is assumed to vary as the other does.
    return (Spread){variance * SIDE_COUNT / sides,
                    variance > 0 ? variance * variance / uncertainty : sum.freedom};
}

// A small row has too few samples to show that it follows a walk of the load. So it never gets more
// degrees of freedom than the total has.
Spread drift_absolute(const Drift *drift, const RowMatch *match)
{
    Spread spread = find_spread(drift, match, false, 0);

    spread.freedom = fmin(spread.freedom, find_spread(drift, NULL, false, 0).freedom);
    return spread;
}

// Among many rows some look unsteady by luck, so a margin is taken off. The assumed drift is a
// floor, because sampling noise would hide one that small.
Spread drift_relative(const Drift *drift, const RowMatch *match)
{
    Spread spread = find_spread(drift, match, true, 2);

    return spread.variance > assumed_relative.variance ? spread : assumed_relative;
}
