#include "cli/charts/timechart.h"

#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/text/profile.h"
#include "cli/views/view.h"
#include "query/reply/main_event.h"
#include "query/reply/wording.h"

typedef struct {
    View *view;
    const char *path; // NULL if none was given
} TimechartOptions;

#define PATH_DEFAULT "timechart.svg"

enum {
    OPTION_BUCKET = OPTION_LONG_ONLY,
    OPTION_JSON,
};

static const Usage usage = {
    .name = "pfleet timechart",
    .about = "Draw each host's CPU by command over time.\v"
             "Examples:\n"
             "  pfleet timechart --host 'web*' --since 2h -o web.svg\n"
             "  pfleet record --interval 50ms -- make && pfleet timechart --bucket 50ms\n"
             "  pfleet timechart -e page-faults --unit postgresql.service",
};

static const struct argp_option flags[] = {
    {"output", 'o', "FILE", 0, "FILE.svg, or - (default: " PATH_DEFAULT ")"},
    {"bucket", OPTION_BUCKET, "DURATION", 0,
     "The width of a column, down to the interval of the recording"},
    {"json", OPTION_JSON, NULL, 0, "Print the numbers as JSON instead"},
    {0},
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    TimechartOptions *options = target;

    switch (key) {
    case 'o':
        options->path = value;
        return output_check_svg(value, error);
    case OPTION_BUCKET:
        return selection_set_bucket(&options->view->selection, value, error);
    default:
        options->view->format = FORMAT_JSON;
        return true;
    }
}

// Leaves only the profile to draw in the reply.
static bool choose_profile(Pfleet__Reply *reply, const Pfleet__Query *query, GError **error)
{
    if (reply->n_profiles == 0 || reply->n_keys != TIMECHART_KEY_COUNT) {
        return fail(error, ERROR_NO_DATA, "there are no samples to draw\nhint: see `pfleet hosts`");
    }
    reply->profiles[0] = reply->profiles[main_event_index(reply, query)];
    reply->n_profiles = 1;
    return reply->profiles[0]->total->rate > 0 ||
           fail(error, ERROR_NO_DATA,
                "the samples of '%s' have no duration, so they cannot be drawn over time\n"
                "hint: `pfleet flame` draws them",
                reply->profiles[0]->event);
}

bool command_timechart(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__ROWS, TIMECHART_KEYS);
    TimechartOptions options = {.view = &view};
    OptionGroup groups[] = {{"Chart:", flags, set_option, &options}, {0}};
    QueryResult result;

    if (!view_parse(&view, &usage, groups, argc, argv, error)) {
        return false;
    }
    if (view.format == FORMAT_JSON && options.path != NULL) {
        return fail(error, ERROR_USAGE, "give only one of -o and --json\nhint: --json > FILE");
    }
    if (!view_ask(&view, &result, error) ||
        !choose_profile(result.reply, view.selection.query, error)) {
        return false;
    }
    if (view.format == FORMAT_JSON) {
        Printer printer = output_open(view.format);
        render_profiles(&printer, &result, &(ProfileStyle){0});
        return output_close(&printer, error);
    }
    g_autofree char *samples = profile_describe(result.reply->profiles[0]);
    g_autofree char *summary = g_strconcat("samples: ", samples, NULL);
    return view_draw(options.path ?: PATH_DEFAULT, &result, render_timechart, summary, error);
}
