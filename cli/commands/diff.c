#include "cli/text/diff.h"

#include <math.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/views/comparison.h"

enum {
    EXIT_GATE_FAILED = 3
};

#define GATE_PERCENT_MAX 1e6

typedef struct {
    Selection *selection;
    DiffOptions options;
} Request;

enum {
    OPTION_CHILDREN = OPTION_LONG_ONLY,
    OPTION_FAIL_ABOVE,
};

static const Usage usage = {
    .name = "pfleet diff",
    .arguments = "[OLD.db NEW.db]",
    .about = "Show what grew and what shrank, and which of that is more than noise.\v"
             "The selectors choose the new side. The base has the same ones, except where\n"
             "a --base- twin is given.\n"
             "\n"
             "Examples:\n"
             "  pfleet diff before.db after.db\n"
             "  pfleet diff --host 'web*' --at 14:30 --window 10m\n"
             "  pfleet diff --since 1h --base-since 25h --base-until 24h\n"
             "  pfleet diff --host canary1 --base-host 'web*' --since 10m --fail-above 10%",
};

static const struct argp_option flags[] = {
    {"sort", 's', "KEYS", 0, "Group by these keys (default: dso,sym)"},
    {"children", OPTION_CHILDREN, NULL, 0, "Count functions together with what they call"},
    {"fail-above", OPTION_FAIL_ABOVE, "PERCENT", 0,
     "Exit 3 if the total, or a large row, grew significantly by more"},
    {0},
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    Request *request = target;

    switch (key) {
    case 's':
        return selection_set_keys(request->selection, value, error);
    case OPTION_CHILDREN:
        request->options.children = true;
        return true;
    default:
        return percent_parse(value, GATE_PERCENT_MAX, &request->options.gate_percent, error);
    }
}

static bool parse(Comparison *comparison, Request *request, int argc, char **argv, GError **error)
{
    OptionGroup groups[] = {comparison_options(comparison),
                            {"Diff:", flags, set_option, request},
                            view_table_options(comparison->view),
                            {0}};
    g_auto(GStrv) arguments = NULL;

    return view_parse_flags(comparison->view, &usage, groups, argc, argv, &arguments, error) &&
           comparison_finish(comparison, arguments, error) &&
           (comparison->is_asked ||
            fail(error, ERROR_USAGE,
                 "there is nothing to compare with\nhint: name two files, or a moment with --at "
                 "TIME, or a base with --base-host, --base-since and the like"));
}

static bool show(const Diff *diff, Format format, uint32_t top, GError **error)
{
    log_lines(diff->notices);
    for (Side side = 0; side < SIDE_COUNT && format == FORMAT_CSV; side++) {
        view_warn_of_silence(&diff->sides->answers[side]);
    }
    Canvas canvas = output_open(format);
    render_diff(&canvas, diff, top);
    return output_close(&canvas, error);
}

bool command_diff(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__ROWS, "dso,sym");
    Comparison comparison = comparison_start(&view);
    Request request = {&view.selection, {.gate_percent = NAN}};
    Pfleet__Query *query = view.selection.query;
    Sides sides;

    if (!parse(&comparison, &request, argc, argv, error)) {
        return false;
    }
    uint32_t top = query->top;
    query->top = 0; // the lightest row of one side may be the heaviest of the other
    query->by_host = DIFF_ROWS_JUDGED;
    query->children = request.options.children;
    comparison.has_gate = !isnan(request.options.gate_percent);
    if (!comparison_ask(&comparison, &sides, error)) {
        return false;
    }
    g_autoptr(Diff) diff = diff_new(&sides, request.options);
    if (!show(diff, view.format, top, error)) {
        return false;
    }
    if (diff->failure_count > 0) {
        g_autofree char *reason = diff_describe_failure(diff);
        log_line("%s", reason);
        *status = EXIT_GATE_FAILED;
    }
    return true;
}
