#include "query/compare/peer_statistics.h"

#include <math.h>

#define MAD_TO_DEVIATION 1.4826
#define MAD_EFFICIENCY 0.37 // its degrees of freedom for each host
#define SPREAD_MIN 0.01
#define TYPICAL_FREEDOM 10.0 // what the typical row's spread adds to a row's own

// A member starts to count as far out at this score, and counts in full from one more.
#define FAR_SCORE 3.3
#define FAR_MEMBERS_MAX 2  // and a tenth of a larger group; more make the tails heavy
#define FAR_ROWS 200       // the heaviest
#define FAR_SAMPLES_MIN 20 // that the median host has of a row

// The scale of Student's t with 3 degrees of freedom, for a deviation that is found from the MAD.
#define HEAVY_SCALE 0.882

// A column of the shares, by member.
static void gather(const Survey *survey, const Pfleet__Shares *shares, const double *column,
                   double *values)
{
    for (size_t i = 0; i < survey->size; i++) {
        values[i] = 0;
    }
    for (size_t i = 0; i < shares->n_host; i++) {
        uint32_t member = survey->members[shares->host[i]];
        if (member != 0) {
            values[member - 1] += column != NULL ? column[i] : (double)shares->samples[i];
        }
    }
}

static double *new_column(const Survey *survey)
{
    return arena_alloc(survey->arena, survey->size * sizeof(double));
}

static double median_in(const Survey *survey, const double *values)
{
    g_autofree double *copy = g_memdup2(values, survey->size * sizeof *values);

    return median_of(copy, survey->size);
}

// From the median absolute deviation, less the noise of so many samples.
static double relative_deviation(const Survey *survey, const double *values, double median,
                                 double samples)
{
    g_autofree double *distances = g_new(double, survey->size);
    double size = (double)survey->size;

    if (median == 0) {
        return 0;
    }
    for (size_t i = 0; i < survey->size; i++) {
        distances[i] = fabs(values[i] / median - 1);
    }
    // A small group lies closer to its own median than to the true one.
    double deviation = MAD_TO_DEVIATION * median_of(distances, survey->size) * size / (size - 1);
    return sqrt(fmax(deviation * deviation - 1 / samples, 0));
}

// Each member's part of a row, in a new array.
static double *find_parts(const Survey *survey, const Pfleet__Row *row)
{
    double *parts = g_new(double, survey->size);

    gather(survey, row->shares, row->shares->weight, parts);
    for (size_t i = 0; i < survey->size; i++) {
        parts[i] = survey->weights[i] > 0 ? parts[i] / survey->weights[i] : 0;
    }
    return parts;
}

static Trait make_trait(const Survey *survey, const Pfleet__Row *row, double *parts)
{
    double median = median_in(survey, parts);

    return (Trait){row, parts, median,
                   relative_deviation(survey, parts, median, median * survey->median_samples)};
}

static void add_trait(Survey *survey, const Pfleet__Row *row)
{
    g_autofree double *parts = find_parts(survey, row);
    double most = 0;

    for (size_t i = 0; i < survey->size; i++) {
        most = fmax(most, parts[i]);
    }
    if (most >= PART_DIFFERENCE_MIN) {
        Trait trait = make_trait(survey, row, g_steal_pointer(&parts));
        g_array_append_val(survey->traits, trait);
    }
}

static bool is_usual(const Trait *trait)
{
    return trait->median >= PART_DIFFERENCE_MIN && trait->median < 1;
}

// A large row is much of the total that it is a part of, so its part varies less.
static double typical_deviation(const Survey *survey)
{
    g_autofree double *deviations = g_new(double, survey->traits->len);
    size_t count = 0;

    for (size_t i = 0; i < survey->traits->len; i++) {
        const Trait *trait = &g_array_index(survey->traits, Trait, i);
        if (is_usual(trait)) {
            deviations[count++] = trait->deviation / (1 - trait->median);
        }
    }
    return median_of(deviations, count);
}

static void clear_trait(void *trait)
{
    g_free(((Trait *)trait)->parts);
}

// What becomes of the part of a row that takes as much on the member as on the median host.
static double dilution(const Survey *survey, size_t member)
{
    const double *totals = survey->median_rate > 0 ? survey->rates : survey->weights;

    return totals[member] > 0 ? median_in(survey, totals) / totals[member] : 1;
}

// How the member's parts compare with the median's, leaving aside the few rows that are odd. If one
// row takes half of a host, this is 0.5, and the others are not to blame for having shrunk. Two
// rows cannot tell which of them moved, so then the member's total does.
static double usual_ratio(const Survey *survey, size_t member)
{
    g_autofree double *ratios = g_new(double, survey->traits->len);
    size_t count = 0;

    for (size_t i = 0; i < survey->traits->len; i++) {
        const Trait *trait = &g_array_index(survey->traits, Trait, i);
        if (is_usual(trait)) {
            ratios[count++] = trait->parts[member] / trait->median;
        }
    }
    if (count == 2) {
        return median_of((double[]){ratios[0], ratios[1], dilution(survey, member)}, 3);
    }
    return count > 2 ? median_of(ratios, count) : dilution(survey, member);
}

static double deviation_of(const Survey *survey, const Trait *trait)
{
    return fmax(trait->deviation, survey->typical_deviation * (1 - trait->median));
}

// Raises the farness, from 0 to 1, of members that are far out in this row, though by too little to
// be reported.
static void mark_far_members(const Survey *survey, const Pfleet__Row *row, double *farness)
{
    g_autofree double *parts = find_parts(survey, row);
    Trait trait = make_trait(survey, row, parts);
    Spread spread = {pow(fmax(deviation_of(survey, &trait), SPREAD_MIN), 2), INFINITY};
    double grain = M_PI_2 / (double)survey->size / survey->median_samples;

    for (size_t i = 0; i < survey->size && trait.median * survey->median_samples >= FAR_SAMPLES_MIN;
         i++) {
        Sampled expected = {trait.median * survey->usual_ratios[i], grain};
        Sampled own = {parts[i], 1 / fmax(survey->samples[i], 1)};
        if (fabs(own.value - expected.value) < PART_DIFFERENCE_MIN) {
            double score = fabs(evidence_of_change(expected, own, spread).score);
            farness[i] = fmax(farness[i], fmin(score - FAR_SCORE, 1));
        }
    }
}

// A few odd hosts may be far out in any number of rows, so it is the hosts that are counted.
static bool has_heavy_tails(const Survey *survey, const Pfleet__Profile *profile)
{
    g_autofree double *farness = g_new0(double, survey->size);
    double count = 0;

    for (size_t i = 0; i < MIN(profile->n_rows, FAR_ROWS) && profile->rows[i]->shares != NULL;
         i++) {
        mark_far_members(survey, profile->rows[i], farness);
    }
    for (size_t i = 0; i < survey->size; i++) {
        count += farness[i];
    }
    // Where hosts are nearly alike, tails seldom reach as far as a difference that is reported.
    double caution = survey->typical_deviation < 2 * SPREAD_MIN ? 1.5 : 1;
    return count > caution * fmax(FAR_MEMBERS_MAX, (double)survey->size / 10);
}

Survey survey_take(const Pfleet__Profile *profile, size_t host_count, const PeerGroup *group)
{
    Survey survey = {group, arena_new(), group->hosts->len, g_new0(uint32_t, host_count),
                     .traits = g_array_new(false, false, sizeof(Trait))};
    const Pfleet__Shares *totals = profile->shares;

    g_array_set_clear_func(survey.traits, clear_trait);
    for (uint32_t i = 0; i < survey.size; i++) {
        survey.members[g_array_index(group->hosts, uint32_t, i)] = i + 1;
    }
    gather(&survey, totals, totals->weight, survey.weights = new_column(&survey));
    gather(&survey, totals, totals->rate, survey.rates = new_column(&survey));
    gather(&survey, totals, NULL, survey.samples = new_column(&survey));
    survey.median_samples = fmax(median_in(&survey, survey.samples), 1);
    survey.median_rate = median_in(&survey, survey.rates);
    survey.rate_deviation =
        relative_deviation(&survey, survey.rates, survey.median_rate, survey.median_samples);
    for (size_t i = 0; i < profile->n_rows && profile->rows[i]->shares != NULL; i++) {
        add_trait(&survey, profile->rows[i]);
    }
    survey.typical_deviation = typical_deviation(&survey);
    survey.usual_ratios = new_column(&survey);
    for (size_t member = 0; member < survey.size; member++) {
        survey.usual_ratios[member] = usual_ratio(&survey, member);
    }
    survey.has_heavy_tails = has_heavy_tails(&survey, profile);
    return survey;
}

void survey_clear(Survey *survey)
{
    g_array_unref(survey->traits);
    g_free(survey->members);
    arena_free(survey->arena);
}

// Both tails of Student's t with 3 degrees of freedom.
static double heavy_tails(double t)
{
    double x = t / sqrt(3);

    return 1 - M_2_PI * (atan(x) + x / (1 + x * x));
}

// `own` against `median`, where the median host's total is `whole`.
static Evidence weigh(const Survey *survey, Sampled own, double median, double whole, Spread spread)
{
    double median_noise = M_PI_2 / (double)survey->size; // as a part of one host's
    double grain = whole / survey->median_samples;

    // The median of small counts is up to ln 2 below their mean.
    double level = own.value > median ? fmin(median + M_LN2 * grain, own.value) : median;
    spread.variance = fmax(spread.variance, SPREAD_MIN * SPREAD_MIN) * (1 + median_noise);
    spread.freedom += MAD_EFFICIENCY * (double)survey->size;
    Evidence evidence = evidence_of_change((Sampled){level, grain * median_noise}, own, spread);
    if (survey->has_heavy_tails) {
        double change = fabs(log(fmax(own.value, own.grain) / fmax(level, grain)));
        evidence.chance =
            fmax(evidence.chance, heavy_tails(change / (HEAVY_SCALE * sqrt(spread.variance))));
    }
    return evidence;
}

Evidence survey_weigh_part(const Survey *survey, const Trait *trait, Sampled own, double expected)
{
    Spread spread = {pow(deviation_of(survey, trait), 2), TYPICAL_FREEDOM};

    if (fabs(own.value - expected) < PART_DIFFERENCE_MIN) {
        return (Evidence){0, 1};
    }
    return weigh(survey, own, expected, 1, spread);
}

Evidence survey_weigh_load(const Survey *survey, Sampled own)
{
    return weigh(survey, own, survey->median_rate, survey->median_rate,
                 (Spread){pow(survey->rate_deviation, 2)});
}
