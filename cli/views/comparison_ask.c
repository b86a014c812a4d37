// Makes the base's query, and asks both sides.
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/text/meaning.h"
#include "cli/views/comparison.h"
#include "cli/views/comparison_tables.h"
#include "query/parsed_query.h"

enum {
    HOSTS_NAMED_MAX = 4
};

// An end is not inherited if it would leave nothing, as in --since 10m --base-until 10m.
static void override_range(Pfleet__Query *query, const Pfleet__Query *twins)
{
    query->since = twins->since ?: query->since;
    query->until = twins->until ?: query->until;
    if (query->since != NULL && query->until != NULL && query->since->ns >= query->until->ns) {
        query->since = twins->since;
        query->until = twins->until;
    }
}

static Pfleet__Query base_query(const Comparison *comparison)
{
    const Pfleet__Query *inherited = comparison->view->selection.query;
    const Pfleet__Query *twins = comparison->twins.query;
    Pfleet__Query query = *inherited;

    query.selectors = NULL;
    query.n_selectors = 0;
    for (size_t i = 0; i < inherited->n_selectors; i++) {
        if (!query_selects_by(twins, inherited->selectors[i]->key)) {
            MESSAGE_APPEND(comparison->twins.arena, &query, selectors, inherited->selectors[i]);
        }
    }
    for (size_t i = 0; i < twins->n_selectors; i++) {
        MESSAGE_APPEND(comparison->twins.arena, &query, selectors, twins->selectors[i]);
    }
    if (twins->n_events > 0) {
        query.events = twins->events;
        query.n_events = twins->n_events;
    }
    if (twins->n_focus > 0) {
        query.focus = twins->focus;
        query.n_focus = twins->n_focus;
    }
    if (twins->n_focus_dsos > 0) {
        query.focus_dsos = twins->focus_dsos;
        query.n_focus_dsos = twins->n_focus_dsos;
    }
    if (comparison->twins.names_capture) {
        query.capture = twins->capture;
    }
    override_range(&query, twins);
    return query;
}

// A tree does not tell which hosts it is of, but a table does.
static bool add_shares(Source *source, const Pfleet__Query *asked, Pfleet__Reply *reply,
                       Arena *arena, GError **error)
{
    Pfleet__Profile *profile = reply->profiles[0];
    Pfleet__Query query = table_query(*asked, reply, NULL, arena);

    query.by_host = 1;
    const Pfleet__Reply *table = source_query(source, &query, arena, error);
    for (size_t i = 0; table != NULL && i < table->n_profiles; i++) {
        if (profiles_measure_alike(table->profiles[i], profile)) {
            profile->shares = table->profiles[i]->shares;
            reply->hosts = table->hosts;
            reply->n_hosts = table->n_hosts;
        }
    }
    return table != NULL;
}

static bool check_shares(const Answer *answer, GError **error)
{
    for (size_t i = 0; i < answer->reply->n_profiles; i++) {
        if (answer->reply->profiles[i]->shares == NULL) {
            return fail(error, ERROR_FAILED,
                        "%s did not split its answer by host\nhint: upgrade the aggregator",
                        answer->source);
        }
    }
    return true;
}

static bool ask_side(Source *source, Pfleet__Query query, Answer *answer, Arena *arena,
                     GError **error)
{
    query.by_host = MAX(query.by_host, 1);
    answer->source = arena_strdup(arena, source_name(source));
    answer->reply = source_query(source, &query, arena, error);
    return answer->reply != NULL &&
           (query.view == PFLEET__VIEW__ROWS || answer->reply->n_profiles == 0 ||
            add_shares(source, &query, answer->reply, arena, error)) &&
           check_shares(answer, error) &&
           correct_for_tenure(source, &query, answer->reply, arena, error);
}

static bool selects_within_hosts(const Pfleet__Query *query)
{
    for (size_t i = 0; i < query->n_selectors; i++) {
        if (selector_scope(query->selectors[i]) != SCOPE_BATCH) {
            return true;
        }
    }
    return query->n_focus > 0;
}

// Whether a host that is on both sides brings the same samples to both.
static bool can_share_samples(const Comparison *comparison, const Sides *sides)
{
    const Pfleet__Query *twins = comparison->twins.query;
    const Pfleet__Reply *base = sides->answers[SIDE_BASE].reply;
    const Pfleet__Reply *next = sides->answers[SIDE_NEW].reply;

    if (selects_within_hosts(twins) && selects_within_hosts(comparison->view->selection.query)) {
        return false;
    }
    return comparison->base_input == NULL && twins->n_events == 0 &&
           strcmp(base->capture, next->capture) == 0 && base->since_ns < next->until_ns &&
           next->since_ns < base->until_ns;
}

// Sorts the base's hosts into those that the new side has too, and a selector of the others.
static GPtrArray *find_common_hosts(const Sides *sides, Pfleet__Selector *others, Arena *arena)
{
    const Pfleet__Reply *base = sides->answers[SIDE_BASE].reply;
    const Pfleet__Reply *next = sides->answers[SIDE_NEW].reply;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *common = g_ptr_array_new();

    for (size_t i = 0; i < next->n_hosts; i++) {
        g_hash_table_add(names, next->hosts[i]);
    }
    others->key = "host";
    for (size_t i = 0; i < base->n_hosts; i++) {
        if (g_hash_table_contains(names, base->hosts[i])) {
            g_ptr_array_add(common, base->hosts[i]);
        } else {
            g_autofree char *glob = text_escape_glob(base->hosts[i]);
            MESSAGE_APPEND(arena, others, globs, arena_strdup(arena, glob));
        }
    }
    return common;
}

// A canary that is left among its peers passes for their spread, and so hides its own change.
static bool keep_apart(const Comparison *comparison, Source *source, Pfleet__Query *query,
                       Sides *sides, GError **error)
{
    Arena *arena = comparison->twins.arena;
    Pfleet__Selector *others = MESSAGE_NEW(arena, selector);
    g_autoptr(GPtrArray) common = find_common_hosts(sides, others, arena);
    g_autofree char *names = text_summary((char **)common->pdata, common->len, HOSTS_NAMED_MAX);

    if (common->len == 0) {
        return true;
    }
    if (others->n_globs == 0 || others->n_globs > WORDS_MAX ||
        comparison->twins.query->n_selectors == 0) {
        answer_add_notice(&sides->answers[SIDE_NEW], arena,
                          "the sides overlap on %s, which hides part of any change; part them with "
                          "a selector and its twin, or --since and --base-until",
                          names);
        return true;
    }
    answer_add_notice(&sides->answers[SIDE_NEW], arena, "the base leaves out the new side's %s",
                      names);
    MESSAGE_APPEND(arena, query, selectors, others);
    return ask_side(source, *query, &sides->answers[SIDE_BASE], arena, error);
}

// A tree is of one event. A base that lacks the new side's gives its own, to be named in the error.
static bool ask_for_same_event(Source *source, Pfleet__Query *query, Sides *sides, Arena *arena,
                               GError **error)
{
    const Pfleet__Reply *next = sides->answers[SIDE_NEW].reply;
    Answer *base = &sides->answers[SIDE_BASE];
    g_autoptr(GError) failure = NULL;

    if (query->view == PFLEET__VIEW__ROWS || query->n_events > 0 || next->n_profiles == 0) {
        return ask_side(source, *query, base, arena, error);
    }
    query->events = &next->profiles[0]->event;
    query->n_events = 1;
    if (ask_side(source, *query, base, arena, &failure)) {
        return true;
    }
    if (!error_is(failure, ERROR_USAGE) && !error_is(failure, ERROR_NO_DATA)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    query->n_events = 0;
    return ask_side(source, *query, base, arena, error);
}

static bool ask_base(const Comparison *comparison, SideQuery *base, Sides *sides, GError **error)
{
    return base->source != NULL &&
           ask_for_same_event(base->source, &base->query, sides, comparison->twins.arena, error) &&
           (!can_share_samples(comparison, sides) ||
            keep_apart(comparison, base->source, &base->query, sides, error));
}

static bool has_notice(const Pfleet__Reply *reply, const char *notice)
{
    for (size_t i = 0; i < reply->n_notices; i++) {
        if (strcmp(reply->notices[i], notice) == 0) {
            return true;
        }
    }
    return false;
}

static void log_notices(const Sides *sides)
{
    const Pfleet__Reply *base = sides->answers[SIDE_BASE].reply;
    const Pfleet__Reply *reply = sides->answers[SIDE_NEW].reply;

    for (size_t i = 0; i < base->n_notices; i++) {
        if (!has_notice(reply, base->notices[i])) {
            log_line("in the base: %s", base->notices[i]);
        }
    }
    for (size_t i = 0; i < reply->n_notices; i++) {
        log_line("%s", reply->notices[i]);
    }
}

static bool check_common_event(const Sides *sides, GError **error)
{
    const Pfleet__Reply *base = sides->answers[SIDE_BASE].reply;
    const Pfleet__Reply *reply = sides->answers[SIDE_NEW].reply;
    Pair pair;

    for (size_t i = 0; i < reply->n_profiles; i++) {
        if (sides_pair(sides, reply->profiles[i], &pair)) {
            return true;
        }
    }
    if (base->n_profiles == 0 || reply->n_profiles == 0) {
        return fail(error, ERROR_NO_DATA, "a side has no samples\nhint: see `pfleet report`");
    }
    const Pfleet__Profile *old = base->profiles[0];
    const Pfleet__Profile *next = reply->profiles[0];
    if (strcmp(old->event, next->event) == 0 && old->meaning != NULL && next->meaning != NULL) {
        return fail(error, ERROR_NO_DATA,
                    "the base has %s, and the new side %s\nhint: select one kind of CPU with "
                    "--cpu-model, or compare them anyway with -e '%s' --base-event '%s'",
                    old->meaning->text, next->meaning->text, next->event, old->event);
    }
    error_set(error, sides->events_differ ? ERROR_USAGE : ERROR_NO_DATA,
              "the sides have no %s in common: the base has '%s' in %s, the new side '%s' in %s",
              sides->events_differ ? "unit" : "event", old->event, old->unit, next->event,
              next->unit);
    return strcmp(old->unit, next->unit) == 0
               ? error_hint(error, "to compare those, add -e '%s' --base-event '%s'", next->event,
                            old->event)
               : error_hint(error, "choose events of one unit with -e and --base-event; "
                                   "`pfleet report` shows each side's");
}

// A query's hints know only of --since, which --at refuses and which a twin overrides. Is false.
static bool mend_range_hint(const Comparison *comparison, Side side, GError **error)
{
    const Pfleet__Query *twins = comparison->twins.query;
    char *hint = error != NULL ? strstr((*error)->message, "\nhint: ") : NULL;
    bool has_own_range = side == SIDE_BASE && (twins->since != NULL || twins->until != NULL);

    if (hint == NULL || !strstr(hint, "--since") || (comparison->at == NULL && !has_own_range)) {
        return false;
    }
    *hint = '\0';
    return error_hint(error, "%s with %s",
                      error_is(*error, ERROR_NO_DATA) ? "choose another range" : "ask for less",
                      comparison->at != NULL ? "--at and --window"
                                             : "--base-since and --base-until");
}

bool comparison_ask(const Comparison *comparison, Sides *sides, GError **error)
{
    const Selection *selection = &comparison->view->selection;
    const Pfleet__Query *twins = comparison->twins.query;
    g_autoptr(Source) source = source_open(&comparison->view->source, error);

    *sides = (Sides){.selects_apart = twins->n_selectors + twins->n_focus + twins->n_focus_dsos > 0,
                     .events_differ = twins->n_events > 0};
    if (source == NULL ||
        !ask_side(source, *selection->query, &sides->answers[SIDE_NEW], selection->arena, error)) {
        return mend_range_hint(comparison, SIDE_NEW, error);
    }
    g_autoptr(Source) base_file = comparison->base_input != NULL
                                      ? source_open(&(SourceOptions){comparison->base_input}, error)
                                      : NULL;
    SideQuery queries[] = {
        [SIDE_BASE] = {comparison->base_input != NULL ? base_file : source, base_query(comparison)},
        [SIDE_NEW] = {source, *selection->query},
    };
    if (!ask_base(comparison, &queries[SIDE_BASE], sides, error)) {
        g_prefix_error(error, "in the base: ");
        return mend_range_hint(comparison, SIDE_BASE, error);
    }
    log_notices(sides);
    return check_common_event(sides, error) &&
           (selection->query->view != PFLEET__VIEW__ROWS ||
            comparison_ask_tables(queries, comparison->has_gate, sides, selection->arena, error));
}
