#include "cli/render/hosts.h"
#include "cli/commands/commands.h"
#include "cli/output.h"
#include "cli/view.h"

static const Usage usage = {
    .name = "pfleet hosts",
    .about = "Show the hosts that have reported, and how well.\v"
             "Lost counts samples that an agent could not read in time. Dropped counts\n"
             "batches that did not fit in its spool.\n"
             "\n"
             "Examples:\n"
             "  pfleet hosts --label service=shop\n"
             "  pfleet hosts --since 7d --json | jq -r '.missing_hosts[]'",
};

bool command_hosts(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__HOSTS, NULL);
    OptionGroup groups[] = {view_table_options(&view), {0}};
    Answer answer;

    if (!view_parse(&view, &usage, groups, argc, argv, error) || !view_ask(&view, &answer, error)) {
        return false;
    }
    Canvas canvas = output_open(view.format);
    render_hosts(&canvas, &answer, view.selection.query->top);
    return output_close(&canvas, error);
}
