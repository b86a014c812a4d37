#include "cli/text/outliers.h"

#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/views/view.h"
#include "client/comparison_selection.h"
#include "formats/json/outliers.h"
#include "query/compare/comparison.h"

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

bool command_outliers(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_empty();
    OptionGroup groups[] = {
        outliers_request_start(&view.selection), view_table_options(&view), {0}};
    QueryResult result;

    if (!view_parse(&view, &usage, groups, argc, argv, error) ||
        !comparison_check_query(view.selection.query, error) || !view_ask(&view, &result, error)) {
        return false;
    }
    Printer printer = output_open(view.format);
    if (view.format == FORMAT_JSON) {
        json_write_outliers(printer.file, &result);
    } else {
        outliers_print(&printer, &result);
    }
    return output_close(&printer, error);
}
