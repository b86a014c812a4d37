#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/text/profile.h"
#include "cli/views/view.h"

typedef struct {
    View *view;
    ProfileStyle style;
    bool sorted; // --sort was given
    bool group;
} Report;

enum {
    OPTION_BUCKET = OPTION_LONG_ONLY,
    OPTION_CALLEES,
    OPTION_CALLERS,
    OPTION_CHILDREN,
    OPTION_GROUP,
    OPTION_NO_CHILDREN,
    OPTION_PERCENT_LIMIT,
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

static const struct argp_option flags[] = {
    {"sort", 's', "KEYS", 0, "Group by these keys (default: comm,dso,sym)"},
    {"bucket", OPTION_BUCKET, "DURATION", 0, "The step of the key 'time'"},
    {"show-nr-samples", 'n', NULL, 0, "Show the number of samples"},
    {"children", OPTION_CHILDREN, NULL, 0, "Rank functions together with what they call"},
    {"no-children", OPTION_NO_CHILDREN, NULL, 0, "Rank them by their own samples (the default)"},
    {"percent-limit", OPTION_PERCENT_LIMIT, "P", 0, "Leave out what is under P percent"},
    {"group", OPTION_GROUP, NULL, 0, "Show the events side by side"},
    {"callers", OPTION_CALLERS, "GLOB", 0, "Show a tree of what calls this function"},
    {"callees", OPTION_CALLEES, "GLOB", 0, "Show a tree of what this function calls"},
    {"stdio", OPTION_STDIO, NULL, 0, "Accepted, as by perf; changes nothing"},
    {0},
};

static bool ask_for_tree(Selection *selection, Pfleet__View direction, const char *list,
                         GError **error)
{
    Pfleet__Query *query = selection->query;
    g_auto(GStrv) globs = text_split_list(list);

    if (query->view != PFLEET__VIEW__ROWS && query->view != direction) {
        return fail(error, ERROR_USAGE, "choose one of --callers and --callees");
    }
    query->view = direction;
    for (char **glob = globs; *glob != NULL; glob++) {
        MESSAGE_APPEND(selection->arena, query, function, arena_strdup(selection->arena, *glob));
    }
    return true;
}

static bool set_option(void *target, int key, const char *value, GError **error)
{
    Report *report = target;
    Selection *selection = &report->view->selection;

    switch (key) {
    case 's':
        report->sorted = true;
        return selection_set_keys(selection, value, error);
    case 'n':
        report->style.samples = true;
        return true;
    case OPTION_BUCKET:
        return selection_set_bucket(selection, value, error);
    case OPTION_CHILDREN:
    case OPTION_NO_CHILDREN:
        report->style.children = key == OPTION_CHILDREN;
        return true;
    case OPTION_PERCENT_LIMIT:
        return percent_parse(value, 100, &report->style.percent_limit, error);
    case OPTION_GROUP:
        report->group = true;
        return true;
    case OPTION_CALLERS:
        return ask_for_tree(selection, PFLEET__VIEW__CALLERS, value, error);
    case OPTION_CALLEES:
        return ask_for_tree(selection, PFLEET__VIEW__CALLEES, value, error);
    default:
        return true;
    }
}

static bool complete_query(Report *report, GError **error)
{
    Pfleet__Query *query = report->view->selection.query;
    bool is_tree = query->view != PFLEET__VIEW__ROWS;

    if (is_tree && (report->sorted || report->group)) {
        return fail(error, ERROR_USAGE,
                    "a tree of callers or callees cannot take %s\nhint: for a table of the stacks "
                    "that hold a function, use --focus GLOB",
                    report->sorted ? "--sort" : "--group");
    }
    report->group &= report->view->format == FORMAT_TEXT;
    report->style.top = query->top;
    if (is_tree || report->group) {
        query->top = 0; // the renderer needs everything to choose from
    }
    if (is_tree) {
        query->n_keys = 0;
    }
    query->children = report->style.children && !is_tree;
    return true;
}

bool command_report(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__ROWS, "comm,dso,sym");
    Report report = {.view = &view};
    OptionGroup groups[] = {
        {"Report:", flags, set_option, &report}, view_table_options(&view), {0}};
    Answer answer;

    if (!view_parse(&view, &usage, groups, argc, argv, error) || !complete_query(&report, error) ||
        !view_ask(&view, &answer, error)) {
        return false;
    }
    Canvas canvas = output_open(view.format);
    if (view.selection.query->view != PFLEET__VIEW__ROWS) {
        render_call_trees(&canvas, &answer, &report.style, view.selection.query->view);
    } else if (report.group && answer.reply->n_profiles > 1) {
        render_profile_group(&canvas, &answer, &report.style);
    } else {
        render_profiles(&canvas, &answer, &report.style);
    }
    return output_close(&canvas, error);
}
