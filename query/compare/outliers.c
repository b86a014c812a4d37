#include "query/compare/outliers.h"

#include <math.h>

#include "query/compare/peer_statistics.h"

// That a uniform group has an outlier, once by its rows and once by its load.
#define FALSE_ALARM_CHANCE 0.004

// The same for rows with heavy tails, where so small a chance would leave little to be found.
#define HEAVY_FALSE_ALARM_CHANCE 0.012
#define HEAVY_LARGE_PART 0.2 // a row of this size has all of that chance

// A smaller difference is not worth anyone's time, however certain.
#define LOAD_RATIO_MIN 1.1

// The part of a member's chance of a false alarm that a row of this size gets. Large rows get more,
// as they matter more.
static double share_of_chance(const Survey *survey, double part)
{
    return survey->has_heavy_tails ? fmin(pow(part / HEAVY_LARGE_PART, 2), 1)
                                   : fmax(part / 2, 1.0 / MAX(survey->traits->len, 1));
}

static void add_cause(Outlier *outlier, const Trait *trait, size_t member)
{
    Cause cause = {trait->row, 100 * trait->parts[member], 100 * trait->median};

    g_array_append_val(outlier->causes, cause);
}

// The score of a part that is odd, or else 0. The usual ratio is noisy too, so a row must also
// stand out without it, if by a lower standard.
static double score_part(const Survey *survey, const Trait *trait, Sampled own, double usual_ratio)
{
    Evidence plain = survey_weigh_part(survey, trait, own, trait->median);
    Evidence scaled = survey_weigh_part(survey, trait, own, trait->median * usual_ratio);
    double allowed = (survey->has_heavy_tails ? HEAVY_FALSE_ALARM_CHANCE : FALSE_ALARM_CHANCE) /
                     (double)survey->size;
    double share = share_of_chance(survey, fmax(own.value, trait->median));

    return plain.score * scaled.score > 0 && plain.chance < allowed &&
                   scaled.chance < allowed * share
               ? fabs(scaled.score)
               : 0;
}

// The score of a rate that is odd, or else 0.
static double score_load(const Survey *survey, Sampled own)
{
    double median = survey->median_rate;

    if (own.value == 0 || median == 0 || fabs(log(own.value / median)) < log(LOAD_RATIO_MIN)) {
        return 0;
    }
    Evidence evidence = survey_weigh_load(survey, own);
    return evidence.chance < FALSE_ALARM_CHANCE / (double)survey->size ? fabs(evidence.score) : 0;
}

static void judge_rows(const Survey *survey, size_t member, Outlier *outlier)
{
    for (size_t i = 0; i < survey->traits->len; i++) {
        const Trait *trait = &g_array_index(survey->traits, Trait, i);
        Sampled own = {trait->parts[member], 1 / fmax(survey->samples[member], 1)};
        double score = score_part(survey, trait, own, survey->usual_ratios[member]);
        if (score > 0) {
            outlier->score = fmax(outlier->score, score);
            add_cause(outlier, trait, member);
        }
    }
}

static void judge_load(const Survey *survey, size_t member, Outlier *outlier)
{
    double score =
        score_load(survey, (Sampled){outlier->rate, outlier->rate / survey->samples[member]});

    outlier->has_odd_load = score > 0;
    outlier->score = fmax(outlier->score, score);
}

static bool load_would_be_odd(const void *context, double ratio)
{
    const Survey *survey = context;

    return score_load(survey, (Sampled){survey->median_rate * ratio,
                                        survey->median_rate / survey->median_samples}) > 0;
}

// Of a row of typical spread that takes `ratio` times as long on one host, which adds to its total.
static bool row_would_be_odd(const void *context, double ratio)
{
    const Survey *survey = context;
    double total = 1 + OUTLIER_EXAMPLE_PART * (ratio - 1);
    Sampled own = {OUTLIER_EXAMPLE_PART * ratio / total, 1 / (survey->median_samples * total)};

    return score_part(survey, &(Trait){.median = OUTLIER_EXAMPLE_PART}, own, 1 / total) > 0;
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

GArray *outliers_find(const Pfleet__Profile *profile, size_t host_count, const Peers *peers,
                      GArray *sensitivities)
{
    const GPtrArray *groups = peers_groups(peers);
    GArray *outliers = g_array_new(false, false, sizeof(Outlier));

    g_array_set_clear_func(outliers, clear_outlier);
    for (size_t i = 0; i < groups->len; i++) {
        const PeerGroup *group = groups->pdata[i];
        Sensitivity sensitivity = {NAN, NAN};
        if (group->hosts->len >= OUTLIER_GROUP_MIN) {
            g_auto(Survey) survey = survey_take(profile, host_count, group);
            for (size_t member = 0; member < survey.size; member++) {
                judge_member(&survey, member, peers, outliers);
            }
            sensitivity = (Sensitivity){least_passing_ratio(load_would_be_odd, &survey),
                                        least_passing_ratio(row_would_be_odd, &survey),
                                        survey.has_heavy_tails};
        }
        if (sensitivities != NULL) {
            g_array_append_val(sensitivities, sensitivity);
        }
    }
    g_array_sort(outliers, compare_outliers);
    return outliers;
}
