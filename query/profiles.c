// The views of samples: a table or a tree for each event.
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "query/events.h"
#include "query/meanings.h"
#include "query/trees.h"
#include "store/filter.h"

// Hosts' mean periods may differ by this factor and still count as one rate.
#define SAME_RATE_FACTOR 1.1

static bool choose_sampled(Answer *answer, const char *glob, void *context, GError **error)
{
    GPtrArray *chosen = context;
    g_autoptr(GPtrArray) events = events_matching(answer, glob);
    bool found = false;

    for (size_t i = 0; i < events->len; i++) {
        EventCoverage *event = events->pdata[i];
        found |= event->sampled;
        if (event->samples > 0 && !g_ptr_array_find(chosen, event, NULL)) {
            g_ptr_array_add(chosen, event);
        }
    }
    return found || events_fail_unsampled(answer, glob, error);
}

static Pfleet__Amount *amount_message(Arena *arena, const Amount *amount)
{
    Pfleet__Amount *message = MESSAGE_NEW(arena, amount);

    message->samples = amount->samples;
    message->weight = wide_new(arena, amount->weight);
    message->rate = amount->rate;
    return message;
}

static int compare_host_names(const void *name, const void *host)
{
    return strcmp(name, *(char *const *)host);
}

static Pfleet__Shares *shares_message(Answer *answer, const GArray *shares)
{
    const Pfleet__Reply *reply = answer->reply;
    Pfleet__Shares *message = shares != NULL ? MESSAGE_NEW(answer->arena, shares) : NULL;

    for (size_t i = 0; shares != NULL && i < shares->len; i++) {
        const Share *share = &g_array_index(shares, Share, i);
        char **host =
            bsearch(share->host, reply->hosts, reply->n_hosts, sizeof *host, compare_host_names);
        if (host != NULL) {
            ANSWER_APPEND(answer, message, host, (uint32_t)(host - reply->hosts));
            ANSWER_APPEND(answer, message, samples, share->amount.samples);
            ANSWER_APPEND(answer, message, weight, (double)share->amount.weight);
            ANSWER_APPEND(answer, message, rate, share->amount.rate);
        }
    }
    return message;
}

static void note_untimed_hosts(Answer *answer, const EventCoverage *event)
{
    g_autoptr(GPtrArray) hosts = slice_untimed_hosts(answer->slice);

    if (hosts->len > 0 && answer->question->grouping.by_host == 0) {
        answer_notice(answer,
                      "the total of '%s' has no rate or cores, since some of its data has no "
                      "duration (on %s); select other hosts or times",
                      event->name, answer_list(answer, hosts));
    }
}

static Pfleet__Profile *add_profile(Answer *answer, const EventCoverage *event,
                                    const SampleTotal *total)
{
    Pfleet__Profile *profile = MESSAGE_NEW(answer->arena, profile);

    profile->event = arena_strdup(answer->arena, event->name);
    profile->unit = arena_strdup(answer->arena, event->unit);
    profile->total = amount_message(answer->arena, &total->amount);
    profile->shares = shares_message(answer, total->shares);
    profile->lost = event->lost;
    profile->all_samples = event->samples;
    profile->truncated = total->truncated;
    profile->mixed_rates = total->most_period > total->least_period * SAME_RATE_FACTOR;
    ANSWER_APPEND(answer, answer->reply, profiles, profile);
    note_untimed_hosts(answer, event);
    return profile;
}

static int compare_rows(const void *a, const void *b, void *context)
{
    const Answer *answer = context;
    const SampleRow *first = a;
    const SampleRow *second = b;
    bool by_children = answer->question->query->children;
    Sum left = by_children ? first->children.weight : first->self.weight;
    Sum right = by_children ? second->children.weight : second->self.weight;

    if (left != right) {
        return left > right ? -1 : 1;
    }
    int order = answer_compare_cells(answer, first->cells, second->cells);
    if (order == 0) {
        order = (int)first->kind - (int)second->kind;
    }
    return order != 0 ? order : strcmp(first->build_id, second->build_id);
}

static bool add_table(Answer *answer, const EventCoverage *event, GError **error)
{
    bool children = answer->question->query->children;
    SampleTotal total;
    g_autoptr(GArray) rows =
        slice_rows(answer->slice, event, &answer->question->grouping, &total, error);

    if (rows == NULL || rows->len == 0) {
        return rows != NULL;
    }
    Pfleet__Profile *profile = add_profile(answer, event, &total);
    g_array_sort_with_data(rows, compare_rows, answer);
    for (size_t i = 0; i < answer_row_count(answer, rows->len); i++) {
        if (!filter_check_alive(&answer->question->filter, error)) {
            return false;
        }
        const SampleRow *from = &g_array_index(rows, SampleRow, i);
        Pfleet__Row *row = MESSAGE_NEW(answer->arena, row);
        row->cells = answer_cells(answer, from->cells, &row->n_cells);
        row->kind = from->kind;
        row->build_id = *from->build_id != '\0' ? arena_strdup(answer->arena, from->build_id) : "";
        row->shares = shares_message(answer, from->shares);
        row->self = amount_message(answer->arena, &from->self);
        row->children = children ? amount_message(answer->arena, &from->children) : NULL;
        ANSWER_APPEND(answer, profile, rows, row);
    }
    return true;
}

static MergedTree *grow_tree(Answer *answer, const EventCoverage *event, SampleTotal *total,
                             GError **error)
{
    const Pfleet__Query *query = answer->question->query;
    Globs functions = {query->function, query->n_function};
    g_autoptr(MergedTree) stacks =
        slice_tree(answer->slice, event, &answer->question->grouping, total, error);

    if (stacks == NULL || query->view == PFLEET__VIEW__STACKS) {
        return g_steal_pointer(&stacks);
    }
    return query->view == PFLEET__VIEW__CALLERS ? trees_callers(stacks, functions, error)
                                                : trees_callees(stacks, functions);
}

static void note_pruning(Answer *answer, const MergedTree *tree, const SampleTotal *total)
{
    uint64_t samples = 0;

    for (uint32_t node = 1; node <= merged_tree_node_count(tree); node++) {
        samples += merged_tree_is_pruned(tree, node) ? merged_tree_node(tree, node)->samples : 0;
    }
    if (samples > 0) {
        answer_notice(answer,
                      "there are more than %s stacks, so the smallest subtrees, with %.2g%% of the "
                      "samples, are merged into [pruned]; the total is exact. For more, raise "
                      "--max-stacks or select less",
                      sum_format_grouped(answer->question->grouping.stacks_max).text,
                      MIN(100.0 * (double)samples / (double)total->amount.samples, 99));
    }
}

static bool add_tree(Answer *answer, const EventCoverage *event, GError **error)
{
    SampleTotal total;
    g_autoptr(MergedTree) tree = grow_tree(answer, event, &total, error);

    if (tree != NULL && merged_tree_node_count(tree) > 0) {
        add_profile(answer, event, &total)->tree = trees_to_message(tree, answer->arena);
        note_pruning(answer, tree, &total);
    }
    return tree != NULL;
}

static bool count_kept_samples(Answer *answer, const EventCoverage *event, uint64_t *samples,
                               GError **error)
{
    SampleTotal total;

    if (!question_splits_batches(answer->question)) {
        *samples = event->samples;
        return true;
    }
    g_autoptr(GArray) rows = slice_rows(answer->slice, event, &(Grouping){0}, &total, error);
    *samples = total.amount.samples;
    return rows != NULL;
}

// Leaves the event of which the filter keeps the most samples, and says what it leaves out.
// An event that was asked for by its full name wins over its variants: cycles over cycles:u.
static bool keep_first_event(Answer *answer, GPtrArray *events, GError **error)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    EventCoverage *first = events->pdata[0];
    Globs asked = answer->question->events;
    bool is_first_named = false;
    uint64_t most = 0;

    for (size_t i = 0; i < events->len; i++) {
        EventCoverage *event = events->pdata[i];
        uint64_t samples = 0;
        if (!count_kept_samples(answer, event, &samples, error)) {
            return false;
        }
        bool is_named = samples > 0 && text_matches_any(asked.items, asked.count, event->name);
        bool has_more = samples > most || (samples == most && strcmp(event->name, first->name) < 0);
        if (is_named == is_first_named ? has_more : is_named) {
            first = event;
            is_first_named = is_named;
            most = samples;
        }
        if (samples > 0) {
            g_ptr_array_add(others, (char *)event->name);
        }
    }
    if (g_ptr_array_remove(others, (char *)first->name) && others->len > 0) {
        answer_notice(answer, "these stacks are of '%s' only; -e gives those of %s", first->name,
                      answer_list(answer, others));
    }
    g_ptr_array_set_size(events, 0);
    g_ptr_array_add(events, first);
    return true;
}

static int compare_profiles(const void *a, const void *b)
{
    const Pfleet__Profile *first = *(Pfleet__Profile *const *)a;
    const Pfleet__Profile *second = *(Pfleet__Profile *const *)b;

    if (first->total->samples != second->total->samples) {
        return first->total->samples > second->total->samples ? -1 : 1;
    }
    return strcmp(first->event, second->event) ?: strcmp(first->unit, second->unit);
}

static bool add_view(Answer *answer, const EventCoverage *event, const void *unused, GError **error)
{
    bool has_rows = answer->question->query->view == PFLEET__VIEW__ROWS;

    return (has_rows ? add_table : add_tree)(answer, event, error);
}

bool answer_profiles(Answer *answer, GError **error)
{
    Pfleet__View view = answer->question->query->view;
    Pfleet__Reply *reply = answer->reply;
    g_autoptr(GPtrArray) events = g_ptr_array_new();

    if (!events_choose(answer, choose_sampled, events, error) ||
        (view == PFLEET__VIEW__STACKS && events->len > 1 &&
         !keep_first_event(answer, events, error))) {
        return false;
    }
    for (size_t i = 0; i < events->len; i++) {
        if (!meanings_make_tables(answer, events->pdata[i], add_view, NULL, error)) {
            return false;
        }
    }
    if (reply->n_profiles == 0) {
        return answer_fail_no_samples(answer, error);
    }
    qsort(reply->profiles, reply->n_profiles, sizeof(Pfleet__Profile *), compare_profiles);
    if (view == PFLEET__VIEW__STACKS) {
        meanings_keep_first_profile(answer);
    }
    return true;
}
