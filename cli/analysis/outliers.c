#include "cli/analysis/outliers.h"

#include <math.h>

#include "cli/analysis/evidence.h"

// That a uniform group has an outlier, once by its rows and once by its load.
#define FALSE_ALARM_CHANCE 0.004

// Smaller differences are not worth anyone's time, however certain.
#define PART_DIFFERENCE_MIN 0.01
#define LOAD_RATIO_MIN 1.1

#define MAD_TO_DEVIATION 1.4826
#define MAD_EFFICIENCY 0.37 // its degrees of freedom for each host
#define SPREAD_MIN 0.01
#define TYPICAL_FREEDOM 10.0 // what the typical row's spread adds to a row's own

// One row in one group. Arrays are by member.
typedef struct {
    const Pfleet__Row *row;
    double *parts; // of each member's total
    double median;
    double deviation; // relative, and beyond sampling noise
} Trait;

typedef struct {
    const PeerGroup *group;
    Arena *arena;
    size_t size;
    uint32_t *members; // by host, from 1
    double *weights;   // of the members' totals
    double *samples;
    double *rates;
    double median_samples;
    GArray *traits; // of the rows that are a noticeable part of some member
    double typical_deviation;
    double median_rate;
    double rate_deviation;
} Survey;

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

static void add_trait(Survey *survey, const Pfleet__Row *row)
{
    g_autofree double *parts = g_new(double, survey->size);
    double most = 0;

    gather(survey, row->shares, row->shares->weight, parts);
    for (size_t i = 0; i < survey->size; i++) {
        parts[i] = survey->weights[i] > 0 ? parts[i] / survey->weights[i] : 0;
        most = fmax(most, parts[i]);
    }
    if (most >= PART_DIFFERENCE_MIN) {
        Trait trait = {row, g_steal_pointer(&parts)};
        trait.median = median_in(survey, trait.parts);
        trait.deviation = relative_deviation(survey, trait.parts, trait.median,
                                             trait.median * survey->median_samples);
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

static Survey survey_take(const Pfleet__Profile *profile, size_t host_count, const PeerGroup *group)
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
    return survey;
}

static void survey_clear(Survey *survey)
{
    g_array_unref(survey->traits);
    g_free(survey->members);
    arena_free(survey->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

// `own` against `median`, where the median host's total is `whole`.
static Evidence weigh(const Survey *survey, Sampled own, double median, double whole, Spread spread)
{
    double median_noise = M_PI_2 / (double)survey->size; // as a part of one host's
    double grain = whole / survey->median_samples;

    // The median of small counts is up to ln 2 below their mean.
    double level = own.value > median ? fmin(median + M_LN2 * grain, own.value) : median;
    spread.variance = fmax(spread.variance, SPREAD_MIN * SPREAD_MIN) * (1 + median_noise);
    spread.freedom += MAD_EFFICIENCY * (double)survey->size;
    return evidence_of_change((Sampled){level, grain * median_noise}, own, spread);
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

static Evidence weigh_part(const Survey *survey, const Trait *trait, size_t member, double expected)
{
    double deviation = fmax(trait->deviation, survey->typical_deviation * (1 - trait->median));
    Sampled own = {trait->parts[member], 1 / fmax(survey->samples[member], 1)};

    if (fabs(own.value - expected) < PART_DIFFERENCE_MIN) {
        return (Evidence){0, 1};
    }
    return weigh(survey, own, expected, 1, (Spread){deviation * deviation, TYPICAL_FREEDOM});
}

static void add_cause(Outlier *outlier, const Trait *trait, size_t member)
{
    Cause cause = {trait->row, 100 * trait->parts[member], 100 * trait->median};

    g_array_append_val(outlier->causes, cause);
}

// The usual ratio is noisy too, so a row must also stand out without it, if by a lower standard.
static void judge_rows(const Survey *survey, size_t member, Outlier *outlier)
{
    double ratio = usual_ratio(survey, member);
    double allowed = FALSE_ALARM_CHANCE / (double)survey->size;

    for (size_t i = 0; i < survey->traits->len; i++) {
        const Trait *trait = &g_array_index(survey->traits, Trait, i);
        Evidence plain = weigh_part(survey, trait, member, trait->median);
        Evidence scaled = weigh_part(survey, trait, member, trait->median * ratio);
        if (plain.score * scaled.score > 0 && plain.chance < allowed &&
            scaled.chance < allowed / survey->traits->len) {
            outlier->score = fmax(outlier->score, fabs(scaled.score));
            add_cause(outlier, trait, member);
        }
    }
}

static void judge_load(const Survey *survey, size_t member, Outlier *outlier)
{
    double rate = outlier->rate;
    double median = outlier->peer_rate;

    if (rate == 0 || median == 0 || fabs(log(rate / median)) < log(LOAD_RATIO_MIN)) {
        return;
    }
    Evidence evidence = weigh(survey, (Sampled){rate, rate / survey->samples[member]}, median,
                              median, (Spread){pow(survey->rate_deviation, 2)});
    outlier->has_odd_load = evidence.chance * (double)survey->size < FALSE_ALARM_CHANCE;
    if (outlier->has_odd_load) {
        outlier->score = fmax(outlier->score, fabs(evidence.score));
    }
}

// Where only the load is odd, the row that accounts for most of the difference.
static void blame_heaviest(const Survey *survey, size_t member, Outlier *outlier)
{
    const Trait *heaviest = NULL;
    double most = 0;

    for (size_t i = 0; i < survey->traits->len; i++) {
        const Trait *trait = &g_array_index(survey->traits, Trait, i);
        double gap =
            fabs(trait->parts[member] * outlier->rate - trait->median * outlier->peer_rate);
        heaviest = gap > most ? trait : heaviest;
        most = fmax(most, gap);
    }
    if (heaviest != NULL) {
        add_cause(outlier, heaviest, member);
    }
}

// An excess comes before the shortfall that mirrors it.
static int compare_causes(const void *a, const void *b)
{
    const Cause *first = a;
    const Cause *second = b;
    double left = first->percent - first->peer_percent;
    double right = second->percent - second->peer_percent;

    return (right > 0) - (left > 0) ?: (fabs(left) < fabs(right)) - (fabs(left) > fabs(right));
}

static void judge_member(const Survey *survey, size_t member, const Peers *peers, GArray *outliers)
{
    Outlier outlier = {g_array_index(survey->group->hosts, uint32_t, member), survey->group,
                       .rate = survey->rates[member], .peer_rate = survey->median_rate,
                       .causes = g_array_new(false, false, sizeof(Cause))};

    judge_rows(survey, member, &outlier);
    judge_load(survey, member, &outlier);
    if (outlier.score == 0) {
        g_array_unref(outlier.causes);
        return;
    }
    if (outlier.causes->len == 0) {
        blame_heaviest(survey, member, &outlier);
    }
    g_array_sort(outlier.causes, compare_causes);
    outlier.differences = peers_differences(peers, survey->group, outlier.host);
    g_array_append_val(outliers, outlier);
}

static void clear_outlier(void *outlier)
{
    g_array_unref(((Outlier *)outlier)->causes);
    g_array_unref(((Outlier *)outlier)->differences);
}

static int compare_outliers(const void *a, const void *b)
{
    double left = ((const Outlier *)a)->score;
    double right = ((const Outlier *)b)->score;

    return (left < right) - (left > right);
}

GArray *outliers_find(const Pfleet__Profile *profile, size_t host_count, const Peers *peers)
{
    const GPtrArray *groups = peers_groups(peers);
    GArray *outliers = g_array_new(false, false, sizeof(Outlier));

    g_array_set_clear_func(outliers, clear_outlier);
    for (size_t i = 0; i < groups->len; i++) {
        const PeerGroup *group = groups->pdata[i];
        if (group->hosts->len < OUTLIER_GROUP_MIN) {
            continue;
        }
        g_auto(Survey) survey = survey_take(profile, host_count, group);
        for (size_t member = 0; member < survey.size; member++) {
            judge_member(&survey, member, peers, outliers);
        }
    }
    g_array_sort(outliers, compare_outliers);
    return outliers;
}
