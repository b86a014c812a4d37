#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/local/recording.h"
#include "cli/terminal/output.h"
#include "cli/text/syscalls.h"
#include "cli/views/histogram_view.h"

typedef struct {
    View *view;
    CollectorOptions *collecting;
} TraceOptions;

enum {
    OPTION_BUCKET = OPTION_LONG_ONLY
};

static const Usage usage = {
    .name = "pfleet trace",
    .arguments = "[[--] COMMAND...]",
    .about = "Show system calls: how many, how many failed, and how long they took.\v"
             "With a command it records them first. Otherwise it reads what was recorded\n"
             "with --hist " SYSCALL_LATENCY ". -e selects system calls, by name or glob.\n"
             "\n"
             "Examples:\n"
             "  pfleet trace -- git status\n"
             "  pfleet trace -e 'open*,*stat*' --sort comm,syscall -- make\n"
             "  pfleet record --hist " SYSCALL_LATENCY " --unit nginx --for 10s && pfleet trace\n"
             "  pfleet trace --host 'web*' --sort host,syscall --top 10",
    .runs_command = true,
    .redirects =
        (const Redirect[]){
            {"--summary", "the summary is all that it shows; leave the flag out"},
            {"-o", "redirect its output: pfleet trace -- COMMAND > FILE"},
            {"--for", "end the line with -a -- sleep 10"},
            {0},
        },
};

static const struct argp_option flags[] = {
    {"sort", 's', "KEYS", 0, "Group by syscall (the default), and by keys such as comm or host"},
    {"bucket", OPTION_BUCKET, "DURATION", 0, "The step of the key 'time'"},
    {"all-cpus", 'a', NULL, 0, "While the command runs, record the whole host"},
    {0},
};

// "syscall" is not a sort key of a Query. It stands for the histogram's own key.
static bool set_keys(Selection *selection, const char *list, GError **error)
{
    g_auto(GStrv) names = text_split_list(list);
    g_autoptr(GString) others = g_string_new(NULL);

    for (char **name = names; *name != NULL; name++) {
        if (strcmp(*name, "syscall") != 0) {
            g_string_append_printf(others, "%s%s", others->len > 0 ? "," : "", *name);
        }
    }
    selection->query->by_own_key = g_strv_contains((const char *const *)names, "syscall");
    selection->query->n_keys = 0;
    return (others->len == 0 && selection->query->by_own_key) ||
           selection_set_keys(selection, others->str, NULL) ||
           fail(error, ERROR_USAGE,
                "cannot group by '%s'\nhint: the keys include syscall, comm, pid, unit, host and "
                "time; perf's summary needs no -s here",
                list);
}

// As in perf trace, the events are system calls.
static void select_calls(Pfleet__Query *query)
{
    query->own_keys = g_steal_pointer(&query->events);
    query->n_own_keys = query->n_events;
    query->n_events = 0;
}

static bool set_option(void *target, int key, const char *value, GError **error)
{
    TraceOptions *trace = target;

    switch (key) {
    case 's':
        return set_keys(&trace->view->selection, value, error);
    case OPTION_BUCKET:
        return selection_set_bucket(&trace->view->selection, value, error);
    default:
        return target_set_host(&trace->collecting->target, error);
    }
}

bool command_trace(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__HISTOGRAMS, NULL);
    g_auto(CollectorOptions) collecting = collector_options_new(false);
    g_auto(GStrv) command = NULL;
    TraceOptions trace = {&view, &collecting};
    OptionGroup groups[] = {
        {"System calls:", flags, set_option, &trace}, view_table_options(&view), {0}};
    QueryResult result;

    view.selection.query->by_own_key = true;
    collecting.only_histograms = true;
    if (!view_parse_flags(&view, &usage, groups, argc, argv, &command, error)) {
        return false;
    }
    select_calls(view.selection.query);
    if (!histogram_view_select(&view, SYSCALL_LATENCY, error) ||
        !collector_options_add_histogram(&collecting, SYSCALL_LATENCY, error)) {
        return false;
    }
    g_autoptr(Source) source = recording_or_source(&view, &collecting, command, status, error);
    if (source == NULL || !view_ask_source(&view, source, &result, error) ||
        !histogram_view_check_single(&result, error)) {
        return false;
    }
    Printer printer = output_open(view.format);
    render_syscalls(&printer, &result, view.selection.query->by_own_key);
    return output_close(&printer, error);
}
