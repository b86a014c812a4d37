#include "cli/charts/heatmap.h"

#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/views/histogram_view.h"
#include "query/reply/distribution.h"

typedef struct {
    View *view;
    const char *path;
} HeatmapOptions;

#define PATH_DEFAULT "heatmap.svg"

enum {
    OPTION_BUCKET = OPTION_LONG_ONLY
};

enum {
    FEW_COLUMNS = 5
};

static const Usage usage = {
    .name = "pfleet heatmap",
    .arguments = "[SPEC]",
    .about = "Draw a histogram over time.\v"
             "SPEC is what --hist was given. It may be left out if there is only one.\n"
             "For the numbers, use `pfleet hist SPEC --sort time --json`.\n"
             "\n"
             "Examples:\n"
             "  pfleet heatmap block-latency --host 'db*' --since 6h -o disks.svg\n"
             "  pfleet record --hist runqueue-latency --interval 100ms --for 10s\n"
             "  pfleet heatmap --bucket 100ms",
    .redirects =
        (const Redirect[]){
            {"--json", "use `pfleet hist SPEC --sort time --json`"},
            {"--csv", "use `pfleet hist SPEC --sort time --csv`"},
            {0},
        },
};

static const struct argp_option flags[] = {
    {"output", 'o', "FILE", 0, "FILE.svg, or - (default: " PATH_DEFAULT ")"},
    {"bucket", OPTION_BUCKET, "DURATION", 0,
     "The width of a column, down to the interval of the recording"},
    {0},
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    HeatmapOptions *options = target;

    if (key == OPTION_BUCKET) {
        return selection_set_bucket(&options->view->selection, value, error);
    }
    options->path = value;
    return output_check_svg(value, error);
}

static bool check_columns(const QueryResult *result, GError **error)
{
    size_t count = result->reply->histograms[0]->n_rows;

    if (result->reply->n_keys != 1) {
        return fail(error, ERROR_INVALID, "the reply is not by time");
    }
    return count <= HEATMAP_COLUMNS_MAX ||
           fail(error, ERROR_USAGE,
                "that is more than %d columns\nhint: raise --bucket, or shorten the range",
                HEATMAP_COLUMNS_MAX);
}

bool command_heatmap(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__HISTOGRAMS, "time");
    HeatmapOptions options = {&view, PATH_DEFAULT};
    OptionGroup groups[] = {{"Heat map:", flags, set_option, &options}, {0}};
    QueryResult result;

    view.selection.query->top = HEATMAP_COLUMNS_MAX + 1;
    if (!histogram_view_parse(&view, &usage, groups, argc, argv, error) ||
        !view_ask(&view, &result, error) || !histogram_view_check_single(&result, error) ||
        !check_columns(&result, error)) {
        return false;
    }
    const Pfleet__HistogramTable *table = result.reply->histograms[0];
    g_autofree char *summary = g_strconcat(
        distribution_describe(table, "values").text,
        table->n_rows < FEW_COLUMNS
            ? "\nhint: for more columns, lower --bucket, down to the recording's --interval"
            : "",
        NULL);
    return view_draw(options.path, &result, render_heatmap, summary, error);
}
