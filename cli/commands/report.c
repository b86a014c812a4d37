#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/text/profile.h"
#include "cli/views/view.h"

typedef struct {
    ViewRequest request;
    bool is_grouped; // the events are shown side by side
} ReportOptions;

enum {
    OPTION_GROUP = OPTION_LONG_ONLY,
    OPTION_STDIO,
};

static const Usage usage = {
    .name = "pfleet report",
    .about = "Show where the samples fell, in a table for each event.\v"
             "Examples:\n"
             "  pfleet report --host 'web*' --sort dso,sym --top 20\n"
             "  pfleet report --comm postgres --since 15m --children\n"
             "  pfleet report --callers malloc --percent-limit 1\n"
             "  pfleet report --sym 'Cart::*' --sort time --bucket 5m",
    .redirects =
        (const Redirect[]){
            {"-g", "for call graphs use --children, --callers GLOB or --callees GLOB; for folded "
                   "stacks, `pfleet export`"},
            {"-d", "write --dso GLOB"},
            {"-S", "write --sym GLOB"},
            {"-c", "write --comm GLOB"},
            {0},
        },
};

static const struct argp_option text_flags[] = {
    {"show-nr-samples", 'n', NULL, 0, "Show the number of samples"},
    {"group", OPTION_GROUP, NULL, 0, "Show the events side by side"},
    {"stdio", OPTION_STDIO, NULL, 0, "Accepted, as by perf; changes nothing"},
    {0},
};

static bool set_text_option(void *target, int key, const char *value, GError **error)
{
    ReportOptions *options = target;

    options->request.style.samples |= key == 'n';
    options->is_grouped |= key == OPTION_GROUP;
    return true;
}

static bool prepare_group(ReportOptions *options, View *view, GError **error)
{
    Pfleet__Query *query = view->selection.query;

    if (options->is_grouped && query->view != PFLEET__VIEW__ROWS) {
        return fail(error, ERROR_USAGE,
                    "a tree of callers or callees cannot take --group\nhint: for a table of the "
                    "stacks that hold a function, use --focus GLOB");
    }
    options->is_grouped &= view->format == FORMAT_TEXT;
    if (options->is_grouped) {
        query->top = 0; // a row that leads for one event may come last for another
    }
    return true;
}

bool command_report(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_empty();
    ReportOptions options = {.request = view_request_start(&report_rules, &view.selection)};
    const ProfileStyle *style = &options.request.style;
    OptionGroup groups[] = {
        view_request_options(&options.request),
        {"Text:", text_flags, set_text_option, &options},
        view_table_options(&view),
        {0},
    };
    QueryResult result;

    if (!view_parse(&view, &usage, groups, argc, argv, error) ||
        !view_request_finish(&options.request, error) || !prepare_group(&options, &view, error) ||
        !view_ask(&view, &result, error)) {
        return false;
    }
    Printer printer = output_open(view.format);
    if (view.selection.query->view != PFLEET__VIEW__ROWS) {
        render_call_trees(&printer, &result, style, view.selection.query->view);
    } else if (options.is_grouped && result.reply->n_profiles > 1) {
        render_profile_group(&printer, &result, style);
    } else {
        render_profiles(&printer, &result, style);
    }
    return output_close(&printer, error);
}
