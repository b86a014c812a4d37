#include "cli/text/outliers.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/text/meaning.h"
#include "cli/views/view.h"

static const Usage usage = {
    .name = "pfleet outliers",
    .about = "Show the hosts that are unlike their peers, and what makes them so.\v"
             "With --host or --label, the hosts selected are each other's peers. Otherwise\n"
             "peers have the same label 'service', or else the same name but for digits,\n"
             "or, with names such as ip-10-0-3-17, the same busiest program.\n"
             "\n"
             "Examples:\n"
             "  pfleet outliers\n"
             "  pfleet outliers --host 'web*' --since 15m\n"
             "  pfleet outliers --label service=shop --sort comm",
};

static const struct argp_option flags[] = {
    {"sort", 's', "KEYS", 0, "Compare by these keys (default: dso,sym)"},
    {0},
};

static bool set_keys(void *selection, int key, const char *value, GError **error)
{
    return selection_set_keys(selection, value, error);
}

static bool check_keys(const Pfleet__Query *query, GError **error)
{
    for (size_t i = 0; i < query->n_keys; i++) {
        if (g_strv_contains((const char *[]){"host", "pid", "tid", NULL}, query->keys[i])) {
            return fail(error, ERROR_USAGE,
                        "hosts cannot be compared by %s, which they never share\n"
                        "hint: try --sort comm",
                        query->keys[i]);
        }
    }
    return true;
}

static bool selects_hosts(const Pfleet__Query *query)
{
    for (size_t i = 0; i < query->n_selectors; i++) {
        const char *key = query->selectors[i]->key;
        if (strcmp(key, "host") == 0 || g_str_has_prefix(key, "label.")) {
            return true;
        }
    }
    return false;
}

// What the hosts of the reply's first profile are, and what they run.
static const Pfleet__Profile *ask_facts(View *view, Source *source, const Pfleet__Reply *reply,
                                        GError **error)
{
    Pfleet__Query *query = view->selection.query;

    selection_set_keys(&view->selection, PEERS_KEYS, NULL);
    selection_set_range(&view->selection, reply->since_ns, reply->until_ns);
    query->top = query->by_host = 0;
    const Pfleet__Reply *facts = source_query(source, query, view->selection.arena, error);
    for (size_t i = 0; facts != NULL && i < facts->n_profiles; i++) {
        if (reply->n_profiles > 0 && reply->profiles[0]->shares != NULL &&
            facts->n_keys == query->n_keys &&
            profiles_measure_alike(facts->profiles[i], reply->profiles[0])) {
            return facts->profiles[i];
        }
    }
    if (facts != NULL) {
        error_set(error, ERROR_FAILED,
                  "the hosts' shares are missing\nhint: upgrade the aggregator");
    }
    return NULL;
}

static void note_limits(Answer *answer, const Peers *peers, Arena *arena)
{
    const Pfleet__Reply *reply = answer->reply;
    g_autofree char *small = peers_describe(peers, false);

    if (small != NULL) {
        log_line("%s", answer_add_notice(
                           answer, arena,
                           "too few peers to judge, as it takes %d hosts: %s; choose peers "
                           "with --host GLOB, or compare two hosts with `pfleet diff --host A "
                           "--base-host B`",
                           OUTLIER_GROUP_MIN, small));
    }
    if (reply->n_profiles > 1 &&
        strcmp(reply->profiles[0]->event, reply->profiles[1]->event) != 0) {
        log_line("%s", answer_add_notice(answer, arena,
                                         "only '%s' is looked at; -e chooses another, such as '%s'",
                                         reply->profiles[0]->event, reply->profiles[1]->event));
    }
    const Pfleet__EventMeaning *meaning = reply->profiles[0]->meaning;
    if (meaning != NULL && meaning->n_hosts > 0) {
        log_line("%s", answer_add_notice(answer, arena,
                                         "only %s are looked at; --cpu-model chooses another kind",
                                         meaning->text));
    }
}

// The first event is judged. One that -e names in full wins over its variants: cycles over
// cycles:u.
static void put_named_event_first(const Pfleet__Query *query, Pfleet__Reply *reply)
{
    for (size_t i = 0; i < reply->n_profiles; i++) {
        Pfleet__Profile *profile = reply->profiles[i];
        if (text_matches_any(query->events, query->n_events, profile->event)) {
            reply->profiles[i] = reply->profiles[0];
            reply->profiles[0] = profile;
            return;
        }
    }
}

bool command_outliers(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__ROWS, "dso,sym");
    OptionGroup groups[] = {
        {"Outliers:", flags, set_keys, &view.selection}, view_table_options(&view), {0}};
    Pfleet__Query *query = view.selection.query;
    Answer answer;

    if (!view_parse(&view, &usage, groups, argc, argv, error) || !check_keys(query, error)) {
        return false;
    }
    uint32_t top = query->top;
    query->top = query->by_host = OUTLIER_ROWS;
    g_autoptr(Source) source = source_open(&view.source, error);
    if (source == NULL || !view_ask_source(&view, source, &answer, error)) {
        return false;
    }
    put_named_event_first(query, answer.reply);
    const Pfleet__Profile *facts = ask_facts(&view, source, answer.reply, error);
    if (facts == NULL) {
        return false;
    }
    Pfleet__Reply *reply = answer.reply;
    g_autoptr(Peers) peers = peers_new(facts, reply->hosts, reply->n_hosts, selects_hosts(query));
    g_autoptr(GArray) sensitivities = g_array_new(false, false, sizeof(Sensitivity));
    g_autoptr(GArray) outliers =
        outliers_find(reply->profiles[0], reply->n_hosts, peers, sensitivities);
    note_limits(&answer, peers, view.selection.arena);

    Canvas canvas = output_open(view.format);
    render_outliers(&canvas, &(OutlierReport){&answer, peers, outliers, sensitivities, top});
    return output_close(&canvas, error);
}
