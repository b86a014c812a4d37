#include "cli/analysis/diff.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "cli/analysis/roster.h"

// The chance of a false alarm that is allowed for the total, for all the major rows together, and
// for all the minor ones together.
#define FALSE_ALARM_CHANCE 0.005

enum {
    SAMPLES_MIN = 8,      // fewer, on both sides together, prove nothing
    TYPICAL_ROWS_MIN = 5, // to tell how the load changed
    TYPICAL_SAMPLES_MIN = 30,
    NAMES_MAX = 4,
    UNSEEN_SAMPLES_MAX = 3, // a row that is due so many has none one time in twenty
};

static const char *const side_names[] = {[SIDE_BASE] = "base", [SIDE_NEW] = "new side"};

// What the rows of one event are judged against.
typedef struct {
    const Change *total;
    size_t counts[2];     // of the minor and the major rows that are judged
    double typical_ratio; // of the major rows; 0 if they are too few to tell
    size_t typical_count;
    double typical_variance; // of their absolute spread
} Standard;

double change_ratio(const Change *change)
{
    return change->values[SIDE_NEW] / change->values[SIDE_BASE];
}

static bool is_major_in(const Measurement *row, const Change *total, Side side)
{
    return row->sides[side].value >= DIFF_MAJOR_PART * total->values[side];
}

static bool is_major(const Measurement *row, const Change *total)
{
    return is_major_in(row, total, SIDE_BASE) || is_major_in(row, total, SIDE_NEW);
}

static bool can_be_judged(const Measurement *row)
{
    return row->has_spread && row->samples[SIDE_BASE] + row->samples[SIDE_NEW] >= SAMPLES_MIN;
}

static Standard find_standard(const Measurement *rows, size_t count, const Change *total)
{
    g_autofree double *ratios = g_new(double, count);
    g_autofree double *variances = g_new(double, count);
    Standard standard = {total};

    for (const Measurement *row = rows; row < rows + count; row++) {
        standard.counts[is_major(row, total)] += can_be_judged(row);
        if (is_major(row, total) &&
            MIN(row->samples[SIDE_BASE], row->samples[SIDE_NEW]) >= TYPICAL_SAMPLES_MIN) {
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

// Among many rows some look steady by luck, so none is taken for steadier than the typical one.
static double absolute_chance(const Measurement *row, double typical_variance)
{
    Spread spread = {fmax(row->absolute.variance, typical_variance), row->absolute.freedom};

    return evidence_of_change(row->sides[SIDE_BASE], row->sides[SIDE_NEW], spread).chance;
}

// Hosts differ most in their load, which moves all rows alike. So a row that parts from the typical
// one shows much sooner. That counts only if it is the row that moved, and not the others.
static double relative_chance(const Measurement *row, const Standard *standard)
{
    Sampled base = row->sides[SIDE_BASE];
    Sampled next = row->sides[SIDE_NEW];
    double typical = standard->typical_ratio;
    Spread spread = row->relative;

    if (typical == 0 || spread.variance == 0 ||
        2 * fabs(log(typical)) > fabs(log(next.value / base.value))) {
        return 1;
    }
    spread.variance *= 1 + M_PI_2 / (double)standard->typical_count; // a median's own noise
    return evidence_of_change((Sampled){base.value * typical, base.grain * typical}, next, spread)
        .chance;
}

static bool is_significant(const Measurement *row, const Standard *standard)
{
    double tests = 2.0 * (double)standard->counts[is_major(row, standard->total)];

    return can_be_judged(row) &&
           fmin(absolute_chance(row, standard->typical_variance), relative_chance(row, standard)) *
                   tests <
               FALSE_ALARM_CHANCE;
}

static Change make_change(const Measurement *measurement, bool significant)
{
    return (Change){
        .values = {measurement->sides[SIDE_BASE].value, measurement->sides[SIDE_NEW].value},
        .samples = {measurement->samples[SIDE_BASE], measurement->samples[SIDE_NEW]},
        .is_significant = significant,
    };
}

static void apply_gate(Diff *diff, Change *change)
{
    change->fails_gate =
        change->is_significant && change_ratio(change) > 1 + diff->options.gate_percent / 100;
    diff->failure_count += change->fails_gate;
}

static Change judge_total(Diff *diff, Roster *roster, const Pair *pair)
{
    const Pfleet__Profile *base = pair->profiles[SIDE_BASE];
    const Pfleet__Profile *next = pair->profiles[SIDE_NEW];
    Measurement total =
        roster_measure(roster, (const Part *[]){&(Part){base->total, base->shares},
                                                &(Part){next->total, next->shares}});
    Change change = make_change(&total, can_be_judged(&total) &&
                                            absolute_chance(&total, 0) < FALSE_ALARM_CHANCE);

    apply_gate(diff, &change);
    return change;
}

static int compare_changes(const void *a, const void *b)
{
    const Change *first = a;
    const Change *second = b;
    double left = fabs(first->values[SIDE_NEW] - first->values[SIDE_BASE]);
    double right = fabs(second->values[SIDE_NEW] - second->values[SIDE_BASE]);

    return second->is_significant - first->is_significant ?: (left < right) - (left > right);
}

static GArray *judge_rows(Diff *diff, Roster *roster, const GArray *matches, const Change *total)
{
    g_autofree Measurement *measurements = g_new(Measurement, matches->len);
    GArray *rows = g_array_sized_new(false, false, sizeof(Change), matches->len);

    for (size_t i = 0; i < matches->len; i++) {
        measurements[i] = roster_measure(roster, g_array_index(matches, Match, i).parts);
    }
    Standard standard = find_standard(measurements, matches->len, total);
    for (size_t i = 0; i < matches->len; i++) {
        Change change = make_change(&measurements[i], is_significant(&measurements[i], &standard));
        change.cells = g_array_index(matches, Match, i).cells;
        change.kind = g_array_index(matches, Match, i).kind;
        if (is_major_in(&measurements[i], total, SIDE_NEW)) {
            apply_gate(diff, &change);
        }
        g_array_append_val(rows, change);
    }
    g_array_sort(rows, compare_changes);
    return rows;
}

static void add_notice(Diff *diff, char *notice)
{
    if (!g_ptr_array_find_with_equal_func(diff->notices, notice, g_str_equal, NULL)) {
        g_ptr_array_add(diff->notices, notice);
    }
}

static void note_unnamed(Diff *diff, const GArray *matches)
{
    g_autoptr(GPtrArray) binaries = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < matches->len; i++) {
        char *binary = (char *)g_array_index(matches, Match, i).unnamed_in;
        if (binary != NULL && g_hash_table_add(seen, binary)) {
            g_ptr_array_add(binaries, binary);
        }
    }
    if (binaries->len > 0) {
        g_autofree char *list = text_summary((char **)binaries->pdata, binaries->len, NAMES_MAX);
        add_notice(diff, arena_printf(diff->arena,
                                      "functions without names cannot be matched across builds, so "
                                      "those of %s are compared by binary%s; name them with "
                                      "`pfleet symbols add FILE`",
                                      list, diff->options.children ? ", without callees" : ""));
    }
}

static bool lacks_a_significant_row(const EventDiff *event, Side side)
{
    for (size_t i = 0; i < event->rows->len; i++) {
        const Change *row = &g_array_index(event->rows, Change, i);
        if (row->is_significant && row->samples[side] == 0) {
            return true;
        }
    }
    return false;
}

// That a row grew from no samples is sound. That it was not there before need not be.
static void note_few_samples(Diff *diff, const EventDiff *event, Side side)
{
    double samples = (double)event->total.samples[side];
    double unseen_part = fmin(UNSEEN_SAMPLES_MAX / samples, 1);

    if (unseen_part > DIFF_MAJOR_PART && lacks_a_significant_row(event, side)) {
        add_notice(diff,
                   arena_printf(diff->arena,
                                "the %s has few samples of '%s' (%.0f), so a row that is "
                                "\"%s\" may hold up to %.0f%% of it unseen; record for longer",
                                side_names[side], event->pair.profiles[side]->event, samples,
                                side == SIDE_BASE ? "new" : "gone", 100 * unseen_part));
    }
}

static void add_event(Diff *diff, Pair pair)
{
    g_autoptr(Roster) roster = roster_new(&pair);
    g_autoptr(GArray) matches = match_rows(&pair, diff->options.children, diff->arena);
    EventDiff event = {
        .pair = pair,
        .host_counts = {roster_size(roster, SIDE_BASE), roster_size(roster, SIDE_NEW)},
        .is_paired = roster_is_paired(roster),
        .total = judge_total(diff, roster, &pair),
    };

    event.rows = judge_rows(diff, roster, matches, &event.total);
    g_array_append_val(diff->events, event);
    note_unnamed(diff, matches);
    note_few_samples(diff, &event, SIDE_BASE);
    note_few_samples(diff, &event, SIDE_NEW);
}

static bool is_compared(const Diff *diff, const Pfleet__Profile *profile, Side side)
{
    for (size_t i = 0; i < diff->events->len; i++) {
        if (g_array_index(diff->events, EventDiff, i).pair.profiles[side] == profile) {
            return true;
        }
    }
    return false;
}

static void note_lone_events(Diff *diff, Side side)
{
    const Pfleet__Reply *reply = diff->sides->answers[side].reply;

    for (size_t i = 0; i < reply->n_profiles; i++) {
        if (!is_compared(diff, reply->profiles[i], side)) {
            add_notice(diff, arena_printf(diff->arena, "only the %s has '%s', so it is left out",
                                          side_names[side], reply->profiles[i]->event));
        }
    }
}

static void clear_event(void *event)
{
    g_array_unref(((EventDiff *)event)->rows);
}

Diff *diff_new(const Sides *sides, DiffOptions options)
{
    const Pfleet__Reply *reply = sides->answers[SIDE_NEW].reply;
    Diff *diff = g_new(Diff, 1);
    Pair pair;

    *diff = (Diff){sides, options, arena_new(), g_array_new(false, false, sizeof(EventDiff)),
                   g_ptr_array_new()};
    g_array_set_clear_func(diff->events, clear_event);
    for (size_t i = 0; i < reply->n_profiles; i++) {
        if (sides_pair(sides, reply->profiles[i], &pair)) {
            add_event(diff, pair);
        }
    }
    note_lone_events(diff, SIDE_BASE);
    note_lone_events(diff, SIDE_NEW);
    return diff;
}

void diff_free(Diff *diff)
{
    g_ptr_array_unref(diff->notices);
    g_array_unref(diff->events);
    arena_free(diff->arena);
    g_free(diff);
}
