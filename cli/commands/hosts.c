#include "cli/text/hosts.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/views/view.h"

enum {
    LISTED_MAX = 20
};

static const Usage usage = {
    .name = "pfleet hosts",
    .arguments = "\nretire GLOB",
    .about = "Show the hosts that have reported, and how well.\v"
             "Lost counts samples that an agent could not read in time. Dropped counts\n"
             "batches that it could not deliver. A retired host keeps its data, and is\n"
             "not missed until it reports again.\n"
             "\n"
             "Examples:\n"
             "  pfleet hosts --label service=shop\n"
             "  pfleet hosts --since 7d --json | jq -r '.missing_hosts[]'\n"
             "  pfleet hosts retire 'web1[0-9]' --key operator.key",
};

// Selectors are refused: a user who believed that one narrowed the glob would retire too many
// hosts.
static bool check_retire_usage(const View *view, char **words, GError **error)
{
    const Pfleet__Query *query = view->selection.query;

    if (words[0] == NULL || words[1] != NULL) {
        return fail(error, ERROR_USAGE,
                    "expected one glob or comma list of hosts\n"
                    "hint: quote it, or the shell expands it: pfleet hosts retire 'web*'");
    }
    if (query->n_selectors + query->n_events + query->n_focus + query->top > 0 ||
        query->since != NULL || query->until != NULL || view->selection.names_capture ||
        view->format != FORMAT_TEXT) {
        return fail(error, ERROR_USAGE,
                    "retire takes no selector or output flag\n"
                    "hint: name the hosts alone: pfleet hosts retire 'web*'");
    }
    return true;
}

static bool retire(const View *view, char **words, GError **error)
{
    g_autoptr(Source) source =
        check_retire_usage(view, words, error) ? source_open(&view->source, error) : NULL;

    if (source == NULL) {
        return false;
    }
    g_auto(GStrv) globs = text_split_list(words[0]);
    Pfleet__Retire request = PFLEET__RETIRE__INIT;
    request.globs = globs;
    request.n_globs = g_strv_length(globs);

    const Pfleet__Retired *retired = source_retire(source, &request, view->selection.arena, error);
    if (retired == NULL) {
        return false;
    }
    if (retired->n_hosts == 0) {
        return fail(error, ERROR_FAILED,
                    "no host that may be retired matches '%s'\n"
                    "hint: `pfleet hosts` lists them; a key with --hosts retires only those",
                    words[0]);
    }
    g_autofree char *list = text_summary(retired->hosts, retired->n_hosts, LISTED_MAX);
    log_line("retired %s", list);
    return true;
}

static bool show(View *view, char **words, GError **error)
{
    QueryResult result;

    if (words[0] != NULL && text_nearest(words[0], (const char *[]){"retire", NULL}) != NULL) {
        return fail(error, ERROR_USAGE,
                    "unknown action '%s'; did you mean 'retire'?\nhint: see `pfleet hosts --help`",
                    words[0]);
    }
    if (!selection_finish(&view->selection, words, error) || !view_ask(view, &result, error)) {
        return false;
    }
    Printer printer = output_open(view->format);
    render_hosts(&printer, &result, view->selection.query->top);
    return output_close(&printer, error);
}

bool command_hosts(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_empty();
    OptionGroup groups[] = {view_table_options(&view), {0}};
    g_auto(GStrv) words = NULL;

    view_request_start(&hosts_rules, &view.selection);
    if (!view_parse_flags(&view, &usage, groups, argc, argv, &words, error)) {
        return false;
    }
    return g_strcmp0(words[0], "retire") == 0 ? retire(&view, words + 1, error)
                                              : show(&view, words, error);
}
