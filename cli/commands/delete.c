#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/views/view.h"

enum {
    OPTION_YES = OPTION_LONG_ONLY
};

enum {
    LISTED_MAX = 20
};

static const Usage usage = {
    .name = "pfleet delete",
    .about = "Remove some hosts' data, or a capture. Without --yes it is only a preview.\v"
             "An aggregator asks for an operator's key. The range is open at an end that is\n"
             "not given. Without --capture, the hosts' part of every capture goes too.\n"
             "\n"
             "Examples:\n"
             "  pfleet delete --host 'test*' --key operator.key\n"
             "  pfleet delete --capture slow-cart --yes\n"
             "  pfleet delete --host web17 --since 14:00 --until 15:00 --yes",
    .redirects =
        (const Redirect[]){
            {"-y", "only --yes confirms"},
            {"--force", "only --yes confirms"},
            {"--dry-run", "without --yes it only shows what would go"},
            {"-", "data is deleted by --host, --capture, --since and --until alone"},
            {0},
        },
};

static const struct argp_option flags[] = {
    {"yes", OPTION_YES, NULL, 0, "Delete it, for good"},
    {0},
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    Pfleet__Delete *request = target;

    request->confirmed = true;
    return true;
}

static bool complete_request(Pfleet__Delete *request, const Selection *selection, GError **error)
{
    static char *every_host[] = {"*"};
    const Pfleet__Query *query = selection->query;

    if (selection->names_capture && query->capture[0] == '\0') {
        return fail(error, ERROR_USAGE,
                    "continuous data cannot be deleted apart from captures\n"
                    "hint: leave --capture out to delete both");
    }
    if (query->n_selectors == 0 && !selection->names_capture) {
        return fail(error, ERROR_USAGE,
                    "--host GLOB is missing\nhint: to delete every host's data, write --host '*'");
    }
    if (query->since != NULL && query->until != NULL && query->since->ns >= query->until->ns) {
        return fail(error, ERROR_USAGE,
                    "--since is not before --until\nhint: a duration counts back from now");
    }
    request->globs = query->n_selectors > 0 ? query->selectors[0]->globs : every_host;
    request->n_globs = query->n_selectors > 0 ? query->selectors[0]->n_globs : 1;
    request->capture = query->capture;
    request->since = query->since;
    request->until = query->until;
    return true;
}

static void append_moment(GString *command, const char *flag, const Pfleet__Moment *moment)
{
    if (moment != NULL) {
        text_append_flag(command, flag, moment_format_rfc3339(moment->ns).text);
    }
}

// The command has absolute times, because "1h" would mean another moment by the time it is run.
static char *confirming_command(const SourceOptions *source, const Pfleet__Delete *request)
{
    GString *command = g_string_new(usage.name);

    text_append_flag(command, "-i", source->input);
    text_append_flag(command, "--key", source->key);
    text_append_flag(command, "--server", source->server);
    for (size_t i = 0; i < request->n_globs; i++) {
        text_append_flag(command, "--host", request->globs[i]);
    }
    text_append_flag(command, "--capture", request->capture[0] != '\0' ? request->capture : NULL);
    append_moment(command, "--since", request->since);
    append_moment(command, "--until", request->until);
    return g_string_free(g_string_append(command, " --yes"), false);
}

static void print_outcome(const char *source, const Pfleet__Deleted *deleted, bool is_done)
{
    g_autofree char *hosts = text_summary(deleted->hosts, deleted->n_hosts, LISTED_MAX);
    g_autofree char *safe_hosts = text_printable(hosts);
    g_autofree char *safe_source = text_printable(source);

    printf("%s from %s:\n", is_done ? "Deleted" : "Would delete", safe_source);
    printf("  Hosts:   %zu (%s)\n", deleted->n_hosts, safe_hosts);
    printf("  Range:   %s\n", moment_format_range(deleted->since_ns, deleted->until_ns).text);
    printf("  Batches: %s\n", sum_format_grouped(deleted->batches).text);
    printf("  Samples: %s\n", sum_format_grouped(deleted->samples).text);
    fflush(stdout); // the notices follow it, also in one pipe
    for (size_t i = 0; i < deleted->n_notices; i++) {
        log_line("%s", deleted->notices[i]);
    }
}

static bool fail_no_match(const Pfleet__Delete *request, GError **error)
{
    g_autofree char *globs = text_summary(request->globs, request->n_globs, LISTED_MAX);

    if (request->capture[0] != '\0') {
        return fail(
            error, ERROR_FAILED,
            "no capture '%s' has data that matches and may be deleted\n"
            "hint: `pfleet captures` lists them; a key with --hosts deletes only those hosts",
            request->capture);
    }
    return fail(error, ERROR_FAILED,
                "no host that matches '%s' has data that may be deleted%s\n"
                "hint: `pfleet hosts --since 365d` lists the hosts; a key with --hosts deletes "
                "only those",
                globs, request->since != NULL || request->until != NULL ? " in that range" : "");
}

static bool submit(const View *view, const Pfleet__Delete *request, GError **error)
{
    g_autoptr(Source) source = source_open(&view->source, error);
    const Pfleet__Deleted *deleted =
        source != NULL ? source_delete(source, request, view->selection.arena, error) : NULL;

    if (deleted == NULL) {
        return false;
    }
    if (deleted->n_hosts == 0) {
        return fail_no_match(request, error);
    }
    print_outcome(source_name(source), deleted, request->confirmed);
    if (!request->confirmed) {
        g_autofree char *command = confirming_command(&view->source, request);
        log_line("nothing has been deleted\nhint: to go ahead: %s", command);
    }
    return true;
}

bool command_delete(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__HOSTS, NULL);
    Pfleet__Delete request = PFLEET__DELETE__INIT;
    OptionGroup groups[] = {selection_host_options(&view.selection),
                            {"Confirming:", flags, set_option, &request},
                            source_options(&view.source),
                            {0}};
    g_auto(GStrv) words = NULL;

    return options_parse(&usage, groups, argc, argv, &words, error) &&
           selection_finish(&view.selection, words, error) &&
           complete_request(&request, &view.selection, error) && submit(&view, &request, error);
}
