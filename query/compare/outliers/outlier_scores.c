#include "query/compare/outliers/outlier_scores.h"

#include <math.h>

#include "query/reply/outliers_result.h"

// The chance that a uniform group has a false outlier: once by its rows, and once by its load. It
// is divided among the members, which is the Bonferroni correction.
#define GROUP_ALPHA 0.004

// The same for the rows of a group with heavy tails, where so small a chance would leave little to
// be found.
#define HEAVY_GROUP_ALPHA 0.012
#define HEAVY_LARGE_PART 0.2 // a row of this size gets all of a member's chance

// A smaller difference in load is not worth anyone's time, however certain.
#define LOAD_RATIO_MIN 1.1

// The part of a member's chance that a row of this size gets. This is a weighted Bonferroni
// correction, which favours the large rows because they matter more.
static double row_alpha_part(const PeerStatistics *statistics, double part)
{
    return statistics->has_heavy_tails ? fmin(pow(part / HEAVY_LARGE_PART, 2), 1)
                                       : fmax(part / 2, 1.0 / MAX(statistics->rows->len, 1));
}

// Returns the score of a part that is unusual, or else 0.
//
// Parts sum to 1, so one row that takes half of a host halves all the others. The expected part is
// therefore scaled by the host's usual ratio. That ratio is noisy too, so the row must also stand
// out without it, in the same direction, though at a laxer level.
static double score_part(const PeerStatistics *statistics, const PeerRow *row, SampledValue own,
                         double usual_ratio)
{
    ChangeScore plain = peer_statistics_test_part(statistics, row, own, row->median);
    ChangeScore scaled = peer_statistics_test_part(statistics, row, own, row->median * usual_ratio);
    double member_alpha =
        (statistics->has_heavy_tails ? HEAVY_GROUP_ALPHA : GROUP_ALPHA) / (double)statistics->size;
    double row_alpha = member_alpha * row_alpha_part(statistics, fmax(own.value, row->median));
    bool is_unusual = plain.score * scaled.score > 0 && plain.p_value < member_alpha &&
                      scaled.p_value < row_alpha;

    return is_unusual ? fabs(scaled.score) : 0;
}

// Returns the score of a rate that is unusual, or else 0.
static double score_load(const PeerStatistics *statistics, SampledValue own)
{
    double median = statistics->median_rate;

    if (own.value == 0 || median == 0 || fabs(log(own.value / median)) < log(LOAD_RATIO_MIN)) {
        return 0;
    }
    ChangeScore test = peer_statistics_test_load(statistics, own);
    return test.p_value < GROUP_ALPHA / (double)statistics->size ? fabs(test.score) : 0;
}

static void add_row(Pfleet__Outlier *outlier, const PeerRow *row, size_t member, Arena *arena)
{
    Pfleet__OutlierRow *added = MESSAGE_NEW(arena, outlier_row);

    added->cells = row->row->cells;
    added->n_cells = row->row->n_cells;
    added->kind = row->row->kind;
    added->percent = 100 * row->parts[member];
    added->peer_percent = 100 * row->median;
    MESSAGE_APPEND(arena, outlier, rows, added);
}

static void add_unusual_rows(const PeerStatistics *statistics, size_t member,
                             Pfleet__Outlier *outlier, Arena *arena)
{
    for (size_t i = 0; i < statistics->rows->len; i++) {
        const PeerRow *row = &g_array_index(statistics->rows, PeerRow, i);
        SampledValue own = {row->parts[member], 1 / fmax(statistics->samples[member], 1)};
        double score = score_part(statistics, row, own, statistics->usual_ratios[member]);
        if (score > 0) {
            outlier->score = fmax(outlier->score, score);
            add_row(outlier, row, member, arena);
        }
    }
}

// For a host whose load alone is unusual, this adds the row that makes most of the difference.
static void add_largest_difference(const PeerStatistics *statistics, size_t member,
                                   Pfleet__Outlier *outlier, Arena *arena)
{
    const PeerRow *largest = NULL;
    double most = 0;

    for (size_t i = 0; i < statistics->rows->len; i++) {
        const PeerRow *row = &g_array_index(statistics->rows, PeerRow, i);
        double gap = fabs(row->parts[member] * outlier->rate - row->median * outlier->peer_rate);
        largest = gap > most ? row : largest;
        most = fmax(most, gap);
    }
    if (largest != NULL) {
        add_row(outlier, largest, member, arena);
    }
}

// Excesses come first, because a shortfall is often only the result of an excess elsewhere.
static int compare_rows(const void *a, const void *b, void *unused)
{
    const Pfleet__OutlierRow *first = *(Pfleet__OutlierRow *const *)a;
    const Pfleet__OutlierRow *second = *(Pfleet__OutlierRow *const *)b;
    double left = first->percent - first->peer_percent;
    double right = second->percent - second->peer_percent;

    return (right > 0) - (left > 0) ?: (fabs(left) < fabs(right)) - (fabs(left) > fabs(right));
}

Pfleet__Outlier *outlier_scores_judge(const PeerStatistics *statistics, size_t member, Arena *arena)
{
    Pfleet__Outlier *outlier = MESSAGE_NEW(arena, outlier);
    double rate = statistics->rates[member];

    outlier->rate = rate;
    outlier->peer_rate = statistics->median_rate;
    outlier->score =
        score_load(statistics, (SampledValue){rate, rate / statistics->samples[member]});
    outlier->has_unusual_load = outlier->score > 0;
    add_unusual_rows(statistics, member, outlier, arena);
    if (outlier->score == 0) {
        return NULL;
    }
    if (outlier->n_rows == 0) {
        add_largest_difference(statistics, member, outlier, arena);
    }
    g_qsort_with_data(outlier->rows, (int)outlier->n_rows, sizeof(Pfleet__OutlierRow *),
                      compare_rows, NULL);
    return outlier;
}

static bool load_would_be_unusual(const void *context, double ratio)
{
    const PeerStatistics *statistics = context;
    double median = statistics->median_rate;
    SampledValue own = {median * ratio, median / statistics->median_samples};

    return score_load(statistics, own) > 0;
}

// Tries a row of typical spread that takes `ratio` times as long on one host. That also adds to the
// host's total.
static bool row_would_be_unusual(const void *context, double ratio)
{
    const PeerStatistics *statistics = context;
    double total = 1 + OUTLIER_EXAMPLE_PART * (ratio - 1);
    SampledValue own = {OUTLIER_EXAMPLE_PART * ratio / total,
                        1 / (statistics->median_samples * total)};

    return score_part(statistics, &(PeerRow){.median = OUTLIER_EXAMPLE_PART}, own, 1 / total) > 0;
}

void outlier_scores_sensitivity(const PeerStatistics *statistics, Pfleet__PeerGroup *group)
{
    group->detectable_load_ratio = least_passing_ratio(load_would_be_unusual, statistics);
    group->detectable_row_ratio = least_passing_ratio(row_would_be_unusual, statistics);
    group->has_heavy_tails = statistics->has_heavy_tails;
}
