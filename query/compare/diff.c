#include "query/compare/diff.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "query/compare/significance.h"
#include "query/compare/strata.h"

// The chances of a false alarm that are allowed for the total, for all the major rows together, and
// for all the minor ones. Those are so many that heavy tails would often make one stand out.
#define TOTAL_FALSE_ALARM_CHANCE 0.006
#define MAJOR_FALSE_ALARM_CHANCE 0.005
#define MINOR_FALSE_ALARM_CHANCE 0.0005

// A selection with less than this outside of interrupts is one of interrupt work, such as
// ksoftirqd.
#define OWN_PART_MIN 0.1

enum {
    NAMES_MAX = 4,
    UNSEEN_SAMPLES_MAX = 3, // a row that is due so many has none one time in twenty
};

static const char *const side_names[] = {[SIDE_BASE] = "base", [SIDE_NEW] = "new side"};

// The judging of one event.
typedef struct {
    Diff *diff;
    const Pair *pair;
    Measurement total;
    size_t judged_counts[2]; // of the minor and the major rows
} Judge;

bool change_has_both_sides(const Change *change)
{
    return change->host_counts[SIDE_BASE] > 0 && change->host_counts[SIDE_NEW] > 0;
}

double change_ratio(const Change *change)
{
    return change_has_both_sides(change) ? change->values[SIDE_NEW] / change->values[SIDE_BASE]
                                         : NAN;
}

static double part_of_total(const Judge *judge, const Measurement *row, Side side)
{
    return row->sides[side].value * (double)row->host_counts[side] /
           (judge->total.sides[side].value * (double)judge->total.host_counts[side]);
}

static bool is_major(const Judge *judge, const Measurement *row)
{
    return part_of_total(judge, row, SIDE_BASE) >= DIFF_MAJOR_PART ||
           part_of_total(judge, row, SIDE_NEW) >= DIFF_MAJOR_PART;
}

static void add_notice(Diff *diff, char *notice)
{
    if (!g_ptr_array_find_with_equal_func(diff->notices, notice, g_str_equal, NULL)) {
        g_ptr_array_add(diff->notices, notice);
    }
}

static double weight_of_parts(const Part *parts)
{
    double weight = 0;

    for (const Part *part = parts; part != NULL; part = part->next) {
        weight += (double)wide_value(part->amount->weight);
    }
    return weight;
}

// The weight of a row, or of the total if `match` is NULL, in one of the further tables.
static double weight_in(const Pair *pair, const Match *match, SideTable table, Side side)
{
    const Pfleet__Profile *profile = pair_table(pair, table, side);

    if (match != NULL) {
        return weight_of_parts(match->in[table][side]);
    }
    return profile != NULL ? (double)wide_value(profile->total->weight) : 0;
}

// The part of a row, or of the total, that is not interrupt work. A query cannot ask for the stacks
// in both the focus and an interrupt, but those in either, less those in an interrupt, are the
// rest.
static double own_part(const Pair *pair, const Match *match, Side side)
{
    double all = match != NULL ? weight_of_parts(match->parts[side])
                               : (double)wide_value(pair->profiles[side]->total->weight);
    double either = pair_table(pair, TABLE_FOCUS_OR_INTERRUPTS, side) != NULL
                        ? weight_in(pair, match, TABLE_FOCUS_OR_INTERRUPTS, side)
                        : all;

    return all > 0 ? fmax(either - weight_in(pair, match, TABLE_INTERRUPTS, side), 0) / all : 1;
}

static bool exceeds_gate(const Judge *judge, const Measurement *row, const Standard *standard,
                         bool is_total)
{
    double ratio = row->sides[SIDE_NEW].value / row->sides[SIDE_BASE].value;
    double part = part_of_total(judge, row, SIDE_NEW);
    bool matters =
        is_total || (part >= DIFF_MAJOR_PART && part * (1 - 1 / ratio) >= DIFF_GROWTH_PART_MIN);

    return matters && ratio > 1 + judge->diff->options.gate_percent / 100 &&
           measurement_is_significant(row, standard);
}

// An interrupt runs on whichever process has the CPU, so its work is not held against that process.
static bool fails_gate(const Judge *judge, const Measurement *row, const Standard *standard,
                       const Match *match)
{
    Measurement own = *row;

    if (!exceeds_gate(judge, row, standard, match == NULL)) {
        return false;
    }
    if (own_part(judge->pair, NULL, SIDE_BASE) < OWN_PART_MIN) {
        return true;
    }
    for (Side side = 0; side < SIDE_COUNT; side++) {
        own.sides[side].value *= own_part(judge->pair, match, side);
    }
    if (exceeds_gate(judge, &own, standard, match == NULL)) {
        return true;
    }
    add_notice(judge->diff,
               "some growth is in interrupts that ran on the selected processes' time, "
               "so it does not fail the gate; compare whole hosts to judge it");
    return false;
}

// Of a row, or of the total if `match` is NULL.
static Change judge_change(const Judge *judge, const Measurement *row, const Standard *standard,
                           const Match *match)
{
    Change change = {
        .cells = match != NULL ? match->cells : NULL,
        .kind = match != NULL ? match->kind : PFLEET__KIND__USER,
        .values = {row->sides[SIDE_BASE].value, row->sides[SIDE_NEW].value},
        .samples = {row->samples[SIDE_BASE], row->samples[SIDE_NEW]},
        .host_counts = {row->host_counts[SIDE_BASE], row->host_counts[SIDE_NEW]},
        .detectable_ratio = measurement_detectable_ratio(row, standard),
        .is_major = is_major(judge, row),
        .is_significant = measurement_is_significant(row, standard),
        .fails_gate = fails_gate(judge, row, standard, match),
    };

    judge->diff->failure_count += change.fails_gate;
    return change;
}

// Rows that cannot be compared come last.
static double size_of_change(const Change *change)
{
    return change_has_both_sides(change)
               ? fabs(change->values[SIDE_NEW] - change->values[SIDE_BASE])
               : -1;
}

static int compare_changes(const void *a, const void *b)
{
    const Change *first = a;
    const Change *second = b;
    double left = size_of_change(first);
    double right = size_of_change(second);

    return second->is_significant - first->is_significant ?: (left < right) - (left > right);
}

// In the order of the strata, and of the matches in each.
static Measurement *measure_rows(Judge *judge, const GPtrArray *strata, size_t count)
{
    Measurement *rows = g_new(Measurement, count);
    Measurement *row = rows;

    for (size_t i = 0; i < strata->len; i++) {
        const Stratum *stratum = strata->pdata[i];
        for (size_t j = 0; j < stratum->matches->len; j++, row++) {
            *row = roster_measure(stratum->roster, stratum->matches->pdata[j]);
            judge->judged_counts[is_major(judge, row)] += measurement_can_be_judged(row);
        }
    }
    return rows;
}

static void judge_stratum(const Judge *judge, const Stratum *stratum, const Measurement *rows,
                          GArray *changes)
{
    Measurement total = roster_measure(stratum->roster, NULL);
    Standard standard = standard_find(rows, stratum->matches->len, &total);

    for (size_t i = 0; i < stratum->matches->len; i++) {
        bool major = is_major(judge, &rows[i]);
        // Each row is tested by itself, and as a part of the total.
        standard.allowed_chance = (major ? MAJOR_FALSE_ALARM_CHANCE : MINOR_FALSE_ALARM_CHANCE) /
                                  (2.0 * (double)MAX(judge->judged_counts[major], 1));
        Change change = judge_change(judge, &rows[i], &standard, stratum->matches->pdata[i]);
        g_array_append_val(changes, change);
    }
}

static GArray *judge_rows(Judge *judge, GArray *matches)
{
    g_autoptr(GPtrArray) strata = strata_find(judge->pair, matches);
    g_autofree Measurement *rows = measure_rows(judge, strata, matches->len);
    GArray *changes = g_array_sized_new(false, false, sizeof(Change), matches->len);

    for (size_t i = 0; i < strata->len; i++) {
        judge_stratum(judge, strata->pdata[i], rows + changes->len, changes);
    }
    g_array_sort(changes, compare_changes);
    return changes;
}

static double typical_detectable_ratio(const GArray *changes)
{
    g_autofree double *ratios = g_new(double, changes->len);
    size_t count = 0;

    for (size_t i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        if (change->is_major && !isnan(change->detectable_ratio)) {
            ratios[count++] = change->detectable_ratio;
        }
    }
    return count > 0 ? median_of(ratios, count) : NAN;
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
    g_autoptr(GArray) matches = match_rows(&pair, diff->options.children, diff->arena);
    g_autoptr(Stratum) all = stratum_of_all(&pair, matches);
    Judge judge = {diff, &pair, roster_measure(all->roster, NULL)};
    EventDiff event = {
        .pair = pair,
        .noise = roster_noise(all->roster),
        .total = judge_change(&judge, &judge.total,
                              &(Standard){.allowed_chance = TOTAL_FALSE_ALARM_CHANCE}, NULL),
    };

    event.rows = judge_rows(&judge, matches);
    event.typical_detectable_ratio = typical_detectable_ratio(event.rows);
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
