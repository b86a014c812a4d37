#include "cli/text/captures.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/views/view.h"

static const Usage usage = {
    .name = "pfleet captures",
    .about = "Show the captures that are stored, the newest first.\v"
             "`pfleet record --host GLOB` makes one, and any view reads it with --capture.\n"
             "\n"
             "Examples:\n"
             "  pfleet captures --host web17 --since 2d\n"
             "  pfleet captures --top 1 --json | jq -r '.captures[0].capture'",
};

bool command_captures(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__CAPTURES, NULL);
    OptionGroup groups[] = {view_table_options(&view), {0}};
    QueryResult result;

    if (!view_parse(&view, &usage, groups, argc, argv, error) || !view_ask(&view, &result, error)) {
        return false;
    }
    Printer printer = output_open(view.format);
    render_captures(&printer, &result);
    return output_close(&printer, error);
}
