#include "query/compare/drift.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

enum {
    BUCKETS_WANTED = 24,
    BUCKETS_MIN = 3,
};

// However many buckets a random walk has, they tell its size only as well as this.
#define WALK_FREEDOM 3.0

// Without enough batches, the load is taken to drift by 10%, and a row's part of it by 3%.
static const Spread guessed_absolute = {0.1 * 0.1, 30};
static const Spread guessed_relative = {0.03 * 0.03, 30};

// One side's buckets that have samples, in order of time.
typedef struct {
    GPtrArray *times; // their cells
    double *time_parts;
    double *load_parts;
    double samples;
    double idle_part; // of the host's time, which is in none of them
} Timeline;

struct Drift {
    Timeline timelines[SIDE_COUNT];
};

// What one side adds to the variance of a log ratio.
typedef struct {
    double slow;  // from changes that last beyond a bucket; an estimate that may be negative
    double fast;  // from those that do not, less sampling noise; so may this
    double doubt; // the variance that sampling noise gives to these estimates
    double freedom;
} Variation;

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

static char *time_of(const Part *part)
{
    return part->row->cells[part->row->n_cells - 1];
}

// RFC 3339 sorts as text, but for a whole second, whose "Z" must come before the fractions.
static int compare_times(const void *a, const void *b)
{
    const char *first = *(char *const *)a;
    const char *second = *(char *const *)b;

    return strncmp(first, second, MIN(strcspn(first, "Z"), strcspn(second, "Z")))
               ?: (int)strlen(first) - (int)strlen(second);
}

static size_t bucket_of(const Timeline *timeline, const Part *part)
{
    char *time = time_of(part);
    void **found =
        bsearch(&time, timeline->times->pdata, timeline->times->len, sizeof time, compare_times);

    return (size_t)(found - timeline->times->pdata);
}

static GPtrArray *list_times(const GPtrArray *matches, Side side)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *times = g_ptr_array_new();

    for (size_t i = 0; i < matches->len; i++) {
        const Match *match = matches->pdata[i];
        for (const Part *part = match->in[TABLE_TIMELINE][side]; part != NULL; part = part->next) {
            if (g_hash_table_add(seen, time_of(part))) {
                g_ptr_array_add(times, time_of(part));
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

static Timeline timeline_new(const GPtrArray *matches, Side side, double seconds)
{
    Timeline timeline = {.times = list_times(matches, side)};
    size_t count = timeline.times->len;

    timeline.time_parts = g_new0(double, count);
    timeline.load_parts = g_new0(double, count);
    for (size_t i = 0; i < matches->len; i++) {
        const Match *match = matches->pdata[i];
        for (const Part *part = match->in[TABLE_TIMELINE][side]; part != NULL; part = part->next) {
            const Pfleet__Amount *self = part->row->self;
            size_t bucket = bucket_of(&timeline, part);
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

static bool is_long_enough(const Timeline *timeline)
{
    return timeline->times->len >= BUCKETS_MIN;
}

bool drift_is_measured(const Drift *drift)
{
    return is_long_enough(&drift->timelines[SIDE_BASE]) ||
           is_long_enough(&drift->timelines[SIDE_NEW]);
}

// `parts` are an amount's in each bucket, and `expected` those that a steady amount would have.
static Variation find_variation(const double *parts, const double *expected, size_t count,
                                double samples, double idle_part)
{
    double buckets = (double)count;
    double variance = 0;
    double covariance = 0; // of neighbouring buckets
    double previous = 0;

    for (size_t i = 0; i < count; i++) {
        double residual = expected[i] > 0 ? (parts[i] - expected[i]) / sqrt(expected[i]) : 0;
        variance += residual * residual;
        covariance += residual * previous;
        previous = residual;
    }
    double sampling = (buckets - 1) / samples;
    double excess = variance - sampling;
    // Independent buckets make this 0 on average, and a random walk makes it its variance.
    double walk = (covariance + variance / buckets) * (buckets + 3.5) / buckets;
    // A walk may look independent by luck, the more easily the fewer the buckets are.
    double hidden_walk = 12 * excess / (buckets * buckets);
    double idle_variance = idle_part / (1 - idle_part);

    // The end of a random walk differs from the walk's mean by twice the walk's variance.
    return (Variation){
        .slow = 2 * (walk + hidden_walk),
        .fast = (excess + idle_variance) / (buckets - 1),
        .doubt = 4 * sampling * sampling / buckets,
        .freedom = buckets - 1,
    };
}

// Has no freedom if the side cannot tell.
static Variation side_variation(const Timeline *timeline, const Part *row, bool is_total,
                                bool is_relative)
{
    size_t count = timeline->times->len;
    g_autofree double *parts = g_new0(double, count);
    double samples = is_total ? timeline->samples : 0;

    for (const Part *part = row; part != NULL; part = part->next) {
        parts[bucket_of(timeline, part)] += (double)wide_value(part->amount->weight);
        samples += (double)part->amount->samples;
    }
    if (!is_long_enough(timeline) || samples < BUCKETS_MIN || timeline->idle_part >= 1) {
        return (Variation){0};
    }
    normalize(parts, count);
    return find_variation(is_total ? timeline->load_parts : parts,
                          is_relative ? timeline->load_parts : timeline->time_parts, count, samples,
                          is_relative ? 0 : timeline->idle_part);
}

// Only the variance beyond `margin` standard errors counts.
static Spread find_spread(const Drift *drift, const Match *match, bool is_relative, double margin)
{
    Variation sum = {0};
    double sides = 0;

    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Part *row = match != NULL ? match->in[TABLE_TIMELINE][side] : NULL;
        Variation one = side_variation(&drift->timelines[side], row, match == NULL, is_relative);
        sum.slow += one.slow;
        sum.fast += one.fast;
        sum.doubt += one.doubt;
        sum.freedom += one.freedom;
        sides += one.freedom > 0;
    }
    if (sides == 0) {
        return is_relative ? guessed_relative : guessed_absolute;
    }
    double slow = fmax(sum.slow - margin * sqrt(sum.doubt), 0);
    double fast = fmax(sum.fast, 0);
    double variance = slow + fast;
    double uncertainty = slow * slow / (sides * WALK_FREEDOM) + fast * fast / sum.freedom;

    // A side that cannot tell is taken to vary as the other does.
    return (Spread){variance * SIDE_COUNT / sides,
                    variance > 0 ? variance * variance / uncertainty : sum.freedom};
}

// A small row's samples are too few to show that it follows a walk of the load.
Spread drift_absolute(const Drift *drift, const Match *match)
{
    Spread spread = find_spread(drift, match, false, 0);

    spread.freedom = fmin(spread.freedom, find_spread(drift, NULL, false, 0).freedom);
    return spread;
}

// Among many rows some look unsteady by luck, so a margin is taken off. Sampling noise hides a
// drift as small as the guess, so none is taken to be smaller.
Spread drift_relative(const Drift *drift, const Match *match)
{
    Spread spread = find_spread(drift, match, true, 2);

    return spread.variance > guessed_relative.variance ? spread : guessed_relative;
}
