#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/text/histograms.h"
#include "cli/views/histogram_view.h"

enum {
    OPTION_BUCKET = OPTION_LONG_ONLY
};

static const Usage usage = {
    .name = "pfleet hist",
    .arguments = "[SPEC]",
    .about = "Show the histograms that were recorded with --hist, with their percentiles.\v"
             "SPEC is what --hist was given, or a glob; without it, all are shown.\n"
             "\n"
             "Examples:\n"
             "  pfleet record --hist block-latency --for 10s && pfleet hist\n"
             "  pfleet hist runqueue-latency --host 'web*' --sort host --top 3\n"
             "  pfleet hist 'block:block_rq_issue field=bytes' --comm postgres",
};

static const struct argp_option flags[] = {
    {"sort", 's', "KEYS", 0, "Show one for each value of these keys, such as host or comm"},
    {"bucket", OPTION_BUCKET, "DURATION", 0, "The step of the key 'time'"},
    {0},
};

static bool set_option(void *selection, int key, const char *value, GError **error)
{
    return (key == 's' ? selection_set_keys : selection_set_bucket)(selection, value, error);
}

bool command_hist(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__HISTOGRAMS, NULL);
    OptionGroup groups[] = {
        {"Histograms:", flags, set_option, &view.selection}, view_table_options(&view), {0}};
    QueryResult result;

    if (!histogram_view_parse(&view, &usage, groups, argc, argv, error) ||
        !view_ask(&view, &result, error)) {
        return false;
    }
    Printer printer = output_open(view.format);
    render_histograms(&printer, &result);
    return output_close(&printer, error);
}
