#include "query/compare/diff/fetch_sides.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "query/compare/diff/build_uptime.h"
#include "query/reply/meaning.h"
#include "query/reply/result.h"

enum {
    HOSTS_NAMED_MAX = 4
};

#define WINDOW_DEFAULT_NS (15 * NS_PER_MINUTE)

typedef struct {
    const Pfleet__Query *query;
    const Pfleet__BaseSelection *base;
    bool has_one_source;
    Sides *sides;
    Arena *arena;
} SideFetcher;

// An end is not inherited if it would leave nothing, as in --since 10m --base-until 10m.
static void override_range(Pfleet__Query *query, const Pfleet__BaseSelection *base)
{
    query->since = base->since ?: query->since;
    query->until = base->until ?: query->until;
    if (query->since != NULL && query->until != NULL && query->since->ns >= query->until->ns) {
        query->since = base->since;
        query->until = base->until;
    }
}

static void override_selection(Pfleet__Query *query, const Pfleet__BaseSelection *base,
                               Arena *arena)
{
    const Pfleet__Query inherited = *query;

    query->n_selectors = 0;
    for (size_t i = 0; i < inherited.n_selectors; i++) {
        if (!selectors_have_key(base->selectors, base->n_selectors, inherited.selectors[i]->key)) {
            MESSAGE_APPEND(arena, query, selectors, inherited.selectors[i]);
        }
    }
    for (size_t i = 0; i < base->n_selectors; i++) {
        MESSAGE_APPEND(arena, query, selectors, base->selectors[i]);
    }
    if (base->n_events > 0) {
        query->events = base->events;
        query->n_events = base->n_events;
    }
    if (base->n_focus > 0) {
        query->focus = base->focus;
        query->n_focus = base->n_focus;
    }
    if (base->n_focus_dsos > 0) {
        query->focus_dsos = base->focus_dsos;
        query->n_focus_dsos = base->n_focus_dsos;
    }
    if (base->has_capture) {
        query->capture = base->capture;
    }
    override_range(query, base);
}

static void set_range_around(Pfleet__Query *query, const Pfleet__Query *asked, Side side,
                             Arena *arena)
{
    int64_t at_ns = MAX(asked->at->ns, 0);
    int64_t window_ns =
        asked->window_ns > 0 ? (int64_t)MIN(asked->window_ns, INT64_MAX) : WINDOW_DEFAULT_NS;

    if (side == SIDE_BASE) {
        subquery_set_range(query, at_ns - window_ns, at_ns, arena);
    } else {
        subquery_set_range(query, at_ns, at_ns + MIN(window_ns, INT64_MAX - at_ns), arena);
    }
}

// It asks for all rows, because the lightest row of one side may be the heaviest of the other.
static Pfleet__Query make_side_query(const SideFetcher *fetcher, Side side)
{
    bool has_rows = fetcher->query->view == PFLEET__VIEW__DIFF;
    Pfleet__Query query = subquery_of_comparison(fetcher->query, has_rows ? PFLEET__VIEW__ROWS
                                                                          : PFLEET__VIEW__STACKS);

    query.by_host = has_rows ? DIFF_ROWS_JUDGED : 0;
    if (side == SIDE_BASE) {
        override_selection(&query, fetcher->base, fetcher->arena);
    }
    if (fetcher->query->at != NULL) {
        set_range_around(&query, fetcher->query, side, fetcher->arena);
    }
    return query;
}

// A tree is not split by host, so its total's shares come from a table of the same samples.
static bool add_shares_to_tree(const SideFetcher *fetcher, Side side, GError **error)
{
    const Sides *sides = fetcher->sides;
    Pfleet__Reply *reply = sides->replies[side];
    Pfleet__Query query = subquery_for_table(&sides->queries[side], reply, NULL, fetcher->arena);

    query.by_host = 1;
    const Pfleet__Reply *table =
        query_source_ask(sides->sources[side], &query, fetcher->arena, error);
    for (size_t i = 0; table != NULL && i < table->n_profiles; i++) {
        if (profiles_measure_alike(table->profiles[i], reply->profiles[0])) {
            reply->profiles[0]->shares = table->profiles[i]->shares;
            reply->hosts = table->hosts;
            reply->n_hosts = table->n_hosts;
        }
    }
    return table != NULL;
}

static bool check_shares(const Pfleet__Reply *reply, GError **error)
{
    for (size_t i = 0; i < reply->n_profiles; i++) {
        if (reply->profiles[i]->shares == NULL) {
            return fail(error, ERROR_FAILED,
                        "the source did not split its answer by host\n"
                        "hint: upgrade the aggregator");
        }
    }
    return true;
}

static bool ask_side(const SideFetcher *fetcher, Side side, GError **error)
{
    Sides *sides = fetcher->sides;
    const Pfleet__Query *query = &sides->queries[side];
    Pfleet__Reply *reply = query_source_ask(sides->sources[side], query, fetcher->arena, error);

    sides->replies[side] = reply;
    if (reply == NULL) {
        return false;
    }
    bool is_tree = query->view == PFLEET__VIEW__STACKS && reply->n_profiles > 0;
    return (!is_tree || add_shares_to_tree(fetcher, side, error)) && check_shares(reply, error) &&
           build_uptime_correct(sides->sources[side], query, reply, fetcher->arena, error);
}

static bool selects_within_hosts(const Pfleet__Reply *reply, Pfleet__Selector *const *selectors,
                                 size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (subreply_key_scope(reply, selectors[i]->key) != SCOPE_BATCH) {
            return true;
        }
    }
    return false;
}

// Whether a host that is on both sides brings the same samples to both.
static bool can_share_samples(const SideFetcher *fetcher)
{
    const Pfleet__Query *query = fetcher->query;
    const Pfleet__BaseSelection *own = fetcher->base;
    const Pfleet__Reply *base = fetcher->sides->replies[SIDE_BASE];
    const Pfleet__Reply *next = fetcher->sides->replies[SIDE_NEW];

    if ((own->n_focus > 0 || selects_within_hosts(base, own->selectors, own->n_selectors)) &&
        (query->n_focus > 0 || selects_within_hosts(next, query->selectors, query->n_selectors))) {
        return false;
    }
    return fetcher->has_one_source && own->n_events == 0 &&
           strcmp(base->capture, next->capture) == 0 && base->since_ns < next->until_ns &&
           next->since_ns < base->until_ns;
}

// Returns the base's hosts that the new side has too, and makes `others` select the rest.
static GPtrArray *find_common_hosts(const Sides *sides, Pfleet__Selector *others, Arena *arena)
{
    const Pfleet__Reply *base = sides->replies[SIDE_BASE];
    const Pfleet__Reply *next = sides->replies[SIDE_NEW];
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
            selector_add_exact(others, base->hosts[i], arena);
        }
    }
    return common;
}

// Asks for the base again, without the new side's hosts. A canary that is left among its peers
// would add to their spread, and so hide its own change.
static bool remove_overlap(const SideFetcher *fetcher, GError **error)
{
    Sides *sides = fetcher->sides;
    QueryResult next = {.reply = sides->replies[SIDE_NEW]};
    Pfleet__Selector *others = MESSAGE_NEW(fetcher->arena, selector);
    g_autoptr(GPtrArray) common = find_common_hosts(sides, others, fetcher->arena);
    g_autofree char *names = text_summary((char **)common->pdata, common->len, HOSTS_NAMED_MAX);

    if (common->len == 0) {
        return true;
    }
    if (others->n_globs == 0 || others->n_globs > BASE_HOSTS_MAX ||
        fetcher->base->n_selectors == 0) {
        result_add_notice(&next, fetcher->arena,
                          "the sides overlap on %s, which hides part of any change; separate them "
                          "with a selector and its --base- form, or with --since and --base-until",
                          names);
        return true;
    }
    result_add_notice(&next, fetcher->arena, "the base leaves out the new side's %s", names);
    MESSAGE_APPEND(fetcher->arena, &sides->queries[SIDE_BASE], selectors, others);
    return ask_side(fetcher, SIDE_BASE, error);
}

// A tree is of one event, so the base is asked for the event that the new side gave. A base that
// lacks it is asked for any, so that check_common_event() can name both.
static bool ask_base_for_same_event(const SideFetcher *fetcher, GError **error)
{
    const Pfleet__Reply *next = fetcher->sides->replies[SIDE_NEW];
    Pfleet__Query *query = &fetcher->sides->queries[SIDE_BASE];
    g_autoptr(GError) failure = NULL;

    if (query->view == PFLEET__VIEW__ROWS || query->n_events > 0 || next->n_profiles == 0) {
        return ask_side(fetcher, SIDE_BASE, error);
    }
    query->events = &next->profiles[0]->event;
    query->n_events = 1;
    if (ask_side(fetcher, SIDE_BASE, &failure)) {
        return true;
    }
    if (!error_is(failure, ERROR_USAGE) && !error_is(failure, ERROR_NO_DATA)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    query->n_events = 0;
    return ask_side(fetcher, SIDE_BASE, error);
}

static bool check_common_event(const Sides *sides, GError **error)
{
    const Pfleet__Reply *base = sides->replies[SIDE_BASE];
    const Pfleet__Reply *reply = sides->replies[SIDE_NEW];
    EventPair pair;

    for (size_t i = 0; i < reply->n_profiles; i++) {
        if (sides_find_pair(sides, reply->profiles[i], &pair)) {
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

// A plain query's hint suggests --since. That is wrong advice for a side whose range comes from
// --at or from --base-since, so this names the right flags instead. Always returns false.
static bool replace_range_hint(const SideFetcher *fetcher, Side side, GError **error)
{
    char *hint = error != NULL ? strstr((*error)->message, "\nhint: ") : NULL;
    bool has_at = fetcher->query->at != NULL;
    bool has_own_range =
        side == SIDE_BASE && (fetcher->base->since != NULL || fetcher->base->until != NULL);

    if (hint == NULL || !strstr(hint, "--since") || (!has_at && !has_own_range)) {
        return false;
    }
    *hint = '\0';
    return error_hint(error, "%s with %s",
                      error_is(*error, ERROR_NO_DATA) ? "choose another range" : "ask for less",
                      has_at ? "--at and --window" : "--base-since and --base-until");
}

bool fetch_sides(const Pfleet__Query *query, const QuerySource *source,
                 const QuerySource *base_source, Sides *sides, Arena *arena, GError **error)
{
    const Pfleet__BaseSelection *base = query->base_selection ?: MESSAGE_NEW(arena, base_selection);
    SideFetcher fetcher = {query, base, base_source == NULL, sides, arena};

    *sides = (Sides){
        .sources = {[SIDE_BASE] = base_source ?: source, [SIDE_NEW] = source},
        .selects_apart = base->n_selectors + base->n_focus + base->n_focus_dsos > 0,
        .events_differ = base->n_events > 0,
    };
    // The new side goes first. Its source then has checked the selectors that the base inherits.
    sides->queries[SIDE_NEW] = make_side_query(&fetcher, SIDE_NEW);
    if (!ask_side(&fetcher, SIDE_NEW, error)) {
        return replace_range_hint(&fetcher, SIDE_NEW, error);
    }
    sides->queries[SIDE_BASE] = make_side_query(&fetcher, SIDE_BASE);
    if (!ask_base_for_same_event(&fetcher, error) ||
        (can_share_samples(&fetcher) && !remove_overlap(&fetcher, error))) {
        g_prefix_error(error, "in the base: ");
        return replace_range_hint(&fetcher, SIDE_BASE, error);
    }
    return check_common_event(sides, error);
}
