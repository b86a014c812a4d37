#include "query/compare/diff/diff.h"

#include <math.h>

#include "base/text.h"
#include "query/compare/diff/gate.h"
#include "query/compare/diff/host_subsets.h"
#include "query/reply/diff_result.h"
#include "query/reply/main_event.h"

// The chances of a false alarm that are allowed for the total, for all the major rows together, and
// for all the minor rows together. The minor rows get the least, because they are so many that
// heavy tails would often make one of them stand out.
#define TOTAL_ALPHA 0.006
#define MAJOR_ROWS_ALPHA 0.005
#define MINOR_ROWS_ALPHA 0.0005

enum {
    NAMES_MAX = 4,
    TESTS_PER_ROW = 2, // the absolute and the relative one

    // The rule of three: a row that is due three samples gets none once in twenty times.
    UNSEEN_SAMPLES_MAX = 3,
};

static const char *const side_names[] = {[SIDE_BASE] = "base", [SIDE_NEW] = "new side"};

typedef struct {
    const Sides *sides;
    const Pfleet__Query *query;
    Pfleet__Reply *reply;
    Arena *arena;
    bool gates_only_cpu_time;
} DiffBuilder;

// Judges the rows of one event.
typedef struct {
    const DiffBuilder *builder;
    const EventPair *pair;
    Pfleet__EventDiff *event;
    RowMeasurement total;
    size_t major_count; // these two count only the rows that can be tested
    size_t minor_count;
    GArray *major_detectable_ratios; // of double
} EventJudge;

static G_GNUC_PRINTF(2, 3) void add_notice(const DiffBuilder *builder, const char *format, ...)
{
    Pfleet__Reply *reply = builder->reply;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *notice = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!reply_has_notice(reply, notice)) {
        MESSAGE_APPEND(builder->arena, reply, notices, arena_strdup(builder->arena, notice));
    }
}

static bool is_major(const EventJudge *judge, const RowMeasurement *row)
{
    return measurement_part(row, &judge->total, SIDE_BASE) >= MAJOR_ROW_PART ||
           measurement_part(row, &judge->total, SIDE_NEW) >= MAJOR_ROW_PART;
}

// Growth that is past the gate and does not fail it gets a notice, so that a pass hides nothing.
static bool fails_gate(const EventJudge *judge, const RowMeasurement *row,
                       const SignificanceCriteria *criteria, const RowMatch *match)
{
    const DiffBuilder *builder = judge->builder;
    const char *event = judge->pair->profiles[SIDE_NEW]->event;

    if (builder->query->gate == NULL) {
        return false;
    }
    EventGate gate = {builder->query->gate->percent, judge->pair, &judge->total};
    GateVerdict verdict = gate_judge(&gate, row, criteria, match);

    if (verdict == GATE_PASSED_WITHOUT_INTERRUPTS) {
        add_notice(builder, "some growth is in interrupts that ran on the selected processes' "
                            "time, so it does not fail the gate; compare whole hosts to judge it");
    }
    if (verdict == GATE_FAILED && builder->gates_only_cpu_time && !event_is_cpu_time(event)) {
        add_notice(builder,
                   "'%s' grew past the gate, but without -e only CPU time can fail it; add -e '%s' "
                   "to judge that event",
                   event, event);
        return false;
    }
    return verdict == GATE_FAILED;
}

// Of a row, or of the total if `match` is NULL.
static Pfleet__Change *judge_change(const EventJudge *judge, const RowMeasurement *row,
                                    const SignificanceCriteria *criteria, const RowMatch *match)
{
    const DiffBuilder *builder = judge->builder;
    Pfleet__Change *change = MESSAGE_NEW(builder->arena, change);

    if (match != NULL) {
        change->cells = match->cells;
        change->n_cells = builder->reply->n_keys;
        change->kind = match->kind;
    }
    change->base_value = row->sides[SIDE_BASE].value;
    change->new_value = row->sides[SIDE_NEW].value;
    change->base_samples = row->samples[SIDE_BASE];
    change->new_samples = row->samples[SIDE_NEW];
    change->base_hosts = (uint32_t)row->host_counts[SIDE_BASE];
    change->new_hosts = (uint32_t)row->host_counts[SIDE_NEW];
    change->detectable_ratio = significance_detectable_ratio(row, criteria);
    change->is_significant = significance_test(row, criteria);
    change->fails_gate = fails_gate(judge, row, criteria, match);
    builder->reply->diff->gate_failed |= change->fails_gate;
    return change;
}

// Returns them in the order of the subsets, and of the matches in each.
static RowMeasurement *measure_rows(EventJudge *judge, const GPtrArray *subsets, size_t count)
{
    RowMeasurement *rows = g_new(RowMeasurement, count);
    RowMeasurement *row = rows;

    for (size_t i = 0; i < subsets->len; i++) {
        const HostSubset *subset = subsets->pdata[i];
        for (size_t j = 0; j < subset->matches->len; j++, row++) {
            *row = measurement_take(subset->hosts, subset->matches->pdata[j]);
            size_t *tested = is_major(judge, row) ? &judge->major_count : &judge->minor_count;
            *tested += significance_can_be_tested(row);
        }
    }
    return rows;
}

// The Bonferroni correction: the chance of a false alarm is divided among all the tests, so that
// many rows raise no more false alarms than few.
static double row_alpha(const EventJudge *judge, bool is_major_row)
{
    size_t row_count = is_major_row ? judge->major_count : judge->minor_count;

    return (is_major_row ? MAJOR_ROWS_ALPHA : MINOR_ROWS_ALPHA) /
           (double)(TESTS_PER_ROW * MAX(row_count, 1));
}

static void judge_subset(const EventJudge *judge, const HostSubset *subset,
                         const RowMeasurement *rows)
{
    Pfleet__EventDiff *event = judge->event;
    RowMeasurement total = measurement_take(subset->hosts, NULL);
    SignificanceCriteria criteria = significance_criteria(rows, subset->matches->len, &total);

    for (size_t i = 0; i < subset->matches->len; i++) {
        bool is_major_row = is_major(judge, &rows[i]);
        criteria.alpha = row_alpha(judge, is_major_row);
        Pfleet__Change *change =
            judge_change(judge, &rows[i], &criteria, subset->matches->pdata[i]);
        event->rows[event->n_rows++] = change;
        if (is_major_row && !isnan(change->detectable_ratio)) {
            g_array_append_val(judge->major_detectable_ratios, change->detectable_ratio);
        }
    }
}

// A large table takes much time and memory, so the source gets a chance to stop it at each step.
static bool judge_rows(EventJudge *judge, GArray *matches, GError **error)
{
    const QuerySource *source = judge->builder->sides->sources[SIDE_NEW];
    Pfleet__EventDiff *event = judge->event;

    if (!query_source_check_alive(source, error)) {
        return false;
    }
    g_autoptr(GPtrArray) subsets = host_subsets_find(judge->pair, matches);
    g_autofree RowMeasurement *rows = measure_rows(judge, subsets, matches->len);

    event->rows = arena_alloc(judge->builder->arena, matches->len * sizeof(Pfleet__Change *));
    for (size_t i = 0; i < subsets->len; i++) {
        if (!query_source_check_alive(source, error)) {
            return false;
        }
        judge_subset(judge, subsets->pdata[i], rows + event->n_rows);
    }
    return query_source_check_alive(source, error);
}

// Rows that cannot be compared come last.
static double size_of_change(const Pfleet__Change *change)
{
    return change_has_both_sides(change) ? fabs(change->new_value - change->base_value) : -1;
}

static int compare_changes(const void *a, const void *b, void *unused)
{
    const Pfleet__Change *first = *(Pfleet__Change *const *)a;
    const Pfleet__Change *second = *(Pfleet__Change *const *)b;
    double left = size_of_change(first);
    double right = size_of_change(second);

    return second->is_significant - first->is_significant ?: (left < right) - (left > right);
}

// Sorts the rows, and sums up what must not depend on how many of them are shown.
static void rank_rows(const EventJudge *judge)
{
    Pfleet__EventDiff *event = judge->event;
    GArray *ratios = judge->major_detectable_ratios;

    g_qsort_with_data(event->rows, (int)event->n_rows, sizeof(Pfleet__Change *), compare_changes,
                      NULL);
    event->row_count = event->n_rows;
    for (size_t i = 0; i < event->n_rows && event->rows[i]->is_significant; i++) {
        event->significant_count++;
        if (event->rows[i]->fails_gate) {
            MESSAGE_APPEND(judge->builder->arena, event, failing_rows, event->rows[i]);
        }
    }
    event->typical_detectable_ratio =
        ratios->len > 0 ? median_of(&g_array_index(ratios, double, 0), ratios->len) : NAN;
}

static void note_unnamed(const DiffBuilder *builder, const GArray *matches)
{
    g_autoptr(GPtrArray) binaries = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < matches->len; i++) {
        char *binary = (char *)g_array_index(matches, RowMatch, i).unnamed_in;
        if (binary != NULL && g_hash_table_add(seen, binary)) {
            g_ptr_array_add(binaries, binary);
        }
    }
    if (binaries->len > 0) {
        g_autofree char *list = text_summary((char **)binaries->pdata, binaries->len, NAMES_MAX);
        add_notice(builder,
                   "functions without names cannot be matched across builds, so those of %s are "
                   "compared by binary%s; name them with `pfleet symbols add FILE`",
                   list, builder->query->children ? ", without callees" : "");
    }
}

static uint64_t samples_on(const Pfleet__Change *change, Side side)
{
    return side == SIDE_BASE ? change->base_samples : change->new_samples;
}

// A significant row without samples on one side reads "new" or "gone". That it changed is sound.
// But if that side has few samples in all, the row may have been there and not been sampled.
static void note_few_samples(const EventJudge *judge, Side side)
{
    const Pfleet__EventDiff *event = judge->event;
    double samples = (double)samples_on(event->total, side);
    double unseen_part = fmin(UNSEEN_SAMPLES_MAX / samples, 1);
    bool lacks_a_row = false;

    for (size_t i = 0; i < event->significant_count; i++) {
        lacks_a_row |= samples_on(event->rows[i], side) == 0;
    }
    if (lacks_a_row && unseen_part > MAJOR_ROW_PART) {
        add_notice(judge->builder,
                   "the %s has few samples of '%s' (%.0f), so a row that is \"%s\" may hold up to "
                   "%.0f%% of it unseen; record for longer",
                   side_names[side], judge->pair->profiles[side]->event, samples,
                   side == SIDE_BASE ? "new" : "gone", 100 * unseen_part);
    }
}

static Pfleet__EventDiff *add_event(Pfleet__Diff *diff, const EventPair *pair, Arena *arena)
{
    Pfleet__EventDiff *event = MESSAGE_NEW(arena, event_diff);

    event->base_profile = subreply_profile_summary(pair->profiles[SIDE_BASE], arena);
    event->new_profile = subreply_profile_summary(pair->profiles[SIDE_NEW], arena);
    event->base_scale = event_pair_scale(pair, SIDE_BASE);
    event->new_scale = event_pair_scale(pair, SIDE_NEW);
    event->is_per_host = event_pair_is_per_host(pair);
    MESSAGE_APPEND(arena, diff, events, event);
    return event;
}

static bool add_judged_event(const DiffBuilder *builder, const EventPair *pair, GError **error)
{
    g_autoptr(GArray) matches = match_rows(pair, builder->query->children, builder->arena);
    g_autoptr(HostSubset) all = host_subset_of_all(pair, matches);
    g_autoptr(GArray) ratios = g_array_new(false, false, sizeof(double));
    Pfleet__EventDiff *event = add_event(builder->reply->diff, pair, builder->arena);
    EventJudge judge = {builder, pair, event, measurement_take(all->hosts, NULL),
                        .major_detectable_ratios = ratios};

    event->noise = compared_hosts_noise(all->hosts);
    event->total =
        judge_change(&judge, &judge.total, &(SignificanceCriteria){.alpha = TOTAL_ALPHA}, NULL);
    if (!judge_rows(&judge, matches, error)) {
        return false;
    }
    rank_rows(&judge);
    note_unnamed(builder, matches);
    note_few_samples(&judge, SIDE_BASE);
    note_few_samples(&judge, SIDE_NEW);
    event->n_rows = MIN(event->n_rows, builder->query->top ?: SIZE_MAX);
    return true;
}

// Takes an array of EventPair.
static void note_unpaired_events(const DiffBuilder *builder, const GArray *pairs, Side side)
{
    const Pfleet__Reply *reply = builder->sides->replies[side];

    for (size_t i = 0; i < reply->n_profiles; i++) {
        bool is_paired = false;
        for (size_t j = 0; j < pairs->len; j++) {
            is_paired |= g_array_index(pairs, EventPair, j).profiles[side] == reply->profiles[i];
        }
        if (!is_paired) {
            add_notice(builder, "only the %s has '%s', so it is left out", side_names[side],
                       reply->profiles[i]->event);
        }
    }
}

static Pfleet__Reply *start_reply(const Sides *sides, Arena *arena)
{
    Pfleet__Reply *reply = subreply_header(sides->replies[SIDE_NEW], arena);

    reply->diff = MESSAGE_NEW(arena, diff);
    reply->diff->base_side = diff_base_from_reply(sides->replies[SIDE_BASE], arena);
    reply->diff->basis = sides_basis(sides);
    return reply;
}

Pfleet__Reply *diff_of_rows(const Sides *sides, const Pfleet__Query *query, Arena *arena,
                            GError **error)
{
    const Pfleet__Reply *next = sides->replies[SIDE_NEW];
    DiffBuilder builder = {sides, query, start_reply(sides, arena), arena};
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(EventPair));
    EventPair pair;

    builder.reply->diff->children = query->children;
    if (query->gate != NULL) {
        builder.reply->diff->gate = MESSAGE_NEW(arena, gate);
        builder.reply->diff->gate->percent = query->gate->percent;
    }
    for (size_t i = 0; i < next->n_profiles; i++) {
        if (sides_find_pair(sides, next->profiles[i], &pair)) {
            g_array_append_val(pairs, pair);
            builder.gates_only_cpu_time |= main_event_is_preferred(query, next->profiles[i]->event);
        }
    }
    for (size_t i = 0; i < pairs->len; i++) {
        if (!add_judged_event(&builder, &g_array_index(pairs, EventPair, i), error)) {
            return NULL;
        }
    }
    note_unpaired_events(&builder, pairs, SIDE_BASE);
    note_unpaired_events(&builder, pairs, SIDE_NEW);
    return builder.reply;
}

Pfleet__Reply *diff_of_stacks(const Sides *sides, Arena *arena)
{
    Pfleet__Reply *reply = start_reply(sides, arena);
    EventPair pair;

    if (sides_find_pair(sides, sides->replies[SIDE_NEW]->profiles[0], &pair)) {
        add_event(reply->diff, &pair, arena);
    }
    return reply;
}
