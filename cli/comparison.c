#include "cli/comparison.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

#define WINDOW_DEFAULT_NS (15 * NS_PER_MINUTE)

enum {
    OPTION_AT = OPTION_LONG_ONLY,
    OPTION_WINDOW,
    OPTION_TWINS = 1024, // plus the selector's own key
};

static const struct argp_option own_flags[] = {
    {"at", OPTION_AT, "TIME", 0, "Compare the time after this with the time before"},
    {"window", OPTION_WINDOW, "DURATION", 0, "How much on each side of --at (default: 15m)"},
    {"--base-SELECTOR=VALUE", 0, NULL, OPTION_DOC | OPTION_NO_USAGE,
     "Select the base otherwise: --base-host, --base-since, and so on for every selector"},
};

Comparison comparison_start(View *view)
{
    Comparison comparison = {view, selection_start(view->selection.arena, PFLEET__VIEW__ROWS)};

    comparison.twins.now_ns = view->selection.now_ns;
    comparison.twins.flag_prefix = "base-";
    return comparison;
}

static bool set_option(void *target, int key, const char *value, GError **error)
{
    Comparison *comparison = target;
    Selection *twins = &comparison->twins;

    if (key == OPTION_WINDOW) {
        return duration_parse(value, &comparison->window_ns, error) &&
               (comparison->window_ns > 0 ||
                fail(error, ERROR_USAGE, "a window cannot be empty\nhint: try 15m"));
    }
    comparison->is_asked = true;
    if (key == OPTION_AT) {
        comparison->at = MESSAGE_NEW(twins->arena, moment);
        return moment_parse(value, twins->now_ns, &comparison->at->ns, error);
    }
    return selection_options(twins).set(twins, key - OPTION_TWINS, value, error);
}

OptionGroup comparison_options(Comparison *comparison)
{
    Arena *arena = comparison->twins.arena;
    g_autoptr(GArray) flags = g_array_new(true, true, sizeof(struct argp_option));

    g_array_append_vals(flags, own_flags, G_N_ELEMENTS(own_flags));
    for (const struct argp_option *flag = selection_options(&comparison->twins).flags;
         flag->name != NULL; flag++) {
        struct argp_option twin = {arena_printf(arena, "base-%s", flag->name),
                                   OPTION_TWINS + flag->key, flag->arg, OPTION_HIDDEN};
        if (!(flag->flags & OPTION_ALIAS)) {
            g_array_append_val(flags, twin);
        }
    }
    size_t size = (flags->len + 1) * sizeof(struct argp_option);
    return (OptionGroup){"What to compare with (or name two files):",
                         memcpy(arena_alloc(arena, size), flags->data, size), set_option,
                         comparison};
}

static bool take_files(Comparison *comparison, char *const *files, GError **error)
{
    View *view = comparison->view;

    if (view->source.input != NULL || view->source.key != NULL) {
        return fail(error, ERROR_USAGE,
                    "two files are compared, so there is no use for -i or --key\n"
                    "hint: to compare parts of one source, use --at or the --base- selectors");
    }
    comparison->base_input = arena_strdup(view->selection.arena, files[0]);
    view->source.input = arena_strdup(view->selection.arena, files[1]);
    comparison->is_asked = true;
    return true;
}

static bool split_at(Comparison *comparison, GError **error)
{
    Pfleet__Query *before = comparison->twins.query;
    Pfleet__Query *after = comparison->view->selection.query;
    int64_t at_ns = MAX(comparison->at->ns, 0);
    int64_t window_ns = comparison->window_ns ?: WINDOW_DEFAULT_NS;

    if (before->since || before->until || after->since || after->until) {
        return fail(error, ERROR_USAGE,
                    "--at sets both ranges, so it cannot go with --since, --until or their twins\n"
                    "hint: set their length with --window");
    }
    selection_set_range(&comparison->twins, at_ns - window_ns, at_ns);
    selection_set_range(&comparison->view->selection, at_ns,
                        at_ns + MIN(window_ns, INT64_MAX - at_ns));
    return true;
}

bool comparison_finish(Comparison *comparison, char *const *arguments, GError **error)
{
    const Selection *selection = &comparison->view->selection;
    const Selection *twins = &comparison->twins;
    bool is_expanded = selection->suspect_flag != NULL || twins->suspect_flag != NULL;
    size_t count = is_expanded ? 0 : g_strv_length((char **)arguments);

    if (count != 0 && count != 2) {
        return fail(error, ERROR_USAGE,
                    "unexpected argument '%s'\nhint: name two files to compare, OLD.db NEW.db, or "
                    "one with -i FILE; and quote patterns: --host 'web*'",
                    arguments[count - 1]);
    }
    if (comparison->window_ns > 0 && comparison->at == NULL) {
        return fail(error, ERROR_USAGE, "--window needs --at\nhint: add --at TIME");
    }
    char *const *stray = arguments + count;
    char *const none[] = {NULL};
    return selection_finish(twins, twins->suspect_flag != NULL ? stray : none, error) &&
           selection_finish(selection, stray, error) &&
           (count == 0 || take_files(comparison, arguments, error)) &&
           (comparison->at == NULL || split_at(comparison, error));
}

static bool selects_by(const Pfleet__Query *query, const char *key)
{
    for (size_t i = 0; i < query->n_selectors; i++) {
        if (strcmp(query->selectors[i]->key, key) == 0) {
            return true;
        }
    }
    return false;
}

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
        if (!selects_by(twins, inherited->selectors[i]->key)) {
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
    override_range(&query, twins);
    return query;
}

// A tree does not tell which hosts it is of, but a table of the same samples does.
static bool add_shares(Source *source, Pfleet__Query query, Pfleet__Reply *reply, Arena *arena,
                       GError **error)
{
    Pfleet__Profile *profile = reply->profiles[0];

    query.view = PFLEET__VIEW__ROWS;
    query.n_keys = 0;
    selection_set_range(&(Selection){arena, &query}, reply->since_ns, reply->until_ns);
    const Pfleet__Reply *table = source_query(source, &query, arena, error);
    for (size_t i = 0; table != NULL && i < table->n_profiles; i++) {
        if (strcmp(table->profiles[i]->event, profile->event) == 0) {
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

static bool ask_side(const SourceOptions *options, Pfleet__Query query, Answer *answer,
                     Arena *arena, GError **error)
{
    g_autoptr(Source) source = source_open(options, error);

    if (source == NULL) {
        return false;
    }
    query.by_host = MAX(query.by_host, 1);
    answer->source = arena_strdup(arena, source_name(source));
    answer->reply = source_query(source, &query, arena, error);
    return answer->reply != NULL &&
           (query.view == PFLEET__VIEW__ROWS || answer->reply->n_profiles == 0 ||
            add_shares(source, query, answer->reply, arena, error)) &&
           check_shares(answer, error);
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
        return fail(error, ERROR_FAILED, "a side has no samples\nhint: see `pfleet report`");
    }
    return fail(error, ERROR_FAILED,
                "the sides have no event in common: the base has '%s' in %s, the new side '%s' in "
                "%s\nhint: events of one unit can be compared with -e NAME --base-event NAME",
                base->profiles[0]->event, base->profiles[0]->unit, reply->profiles[0]->event,
                reply->profiles[0]->unit);
}

bool comparison_ask(const Comparison *comparison, Sides *sides, GError **error)
{
    const View *view = comparison->view;
    const Pfleet__Query *twins = comparison->twins.query;
    Arena *arena = view->selection.arena;
    SourceOptions base_source = view->source;
    Pfleet__Query base = base_query(comparison);

    *sides = (Sides){.selects_apart = twins->n_selectors + twins->n_focus > 0,
                     .events_differ = twins->n_events > 0};
    if (!ask_side(&view->source, *view->selection.query, &sides->answers[SIDE_NEW], arena, error)) {
        return false;
    }
    const Pfleet__Reply *reply = sides->answers[SIDE_NEW].reply;
    if (base.view != PFLEET__VIEW__ROWS && base.n_events == 0 && reply->n_profiles > 0) {
        base.events = &reply->profiles[0]->event;
        base.n_events = 1;
    }
    base_source.input = comparison->base_input ?: base_source.input;
    if (!ask_side(&base_source, base, &sides->answers[SIDE_BASE], arena, error)) {
        g_prefix_error(error, "in the base: ");
        return false;
    }
    log_notices(sides);
    return check_common_event(sides, error);
}
