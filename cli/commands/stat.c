#include "base/error.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/flags/target_selectors.h"
#include "cli/local/local_stat.h"
#include "cli/terminal/output.h"
#include "cli/text/counters.h"
#include "cli/views/view.h"

typedef struct {
    View *view;
    ViewRequest request;
    bool verbose;
    GArray *events;      // of Event, to count here
    size_t lists_parsed; // into `events`
    bool is_filtered;
} StatOptions;

enum {
    OPTION_FILTER = OPTION_LONG_ONLY
};

static const Usage usage = {
    .name = "pfleet stat",
    .arguments = "[[--] COMMAND...]",
    .about = "Count events here and now, or show stored counters, highest first.\v"
             "Beside -i, --key or --host, the flags --pid, --cgroup and --unit select\n"
             "stored data. Without them they name what to count.\n"
             "\n"
             "Keys: host, label.K, cpu_model, kernel, time. Those of report, such as sym,\n"
             "comm and dso, give an estimate from the event's samples.\n"
             "Ratios for -e: ipc, cache-miss-rate, cache-mpki, branch-miss-rate\n"
             "\n"
             "Examples:\n"
             "  pfleet stat -r 5 -d -- make\n"
             "  pfleet stat -a -I 1000 -e cs,'syscalls:sys_enter_read*'\n"
             "  pfleet stat --event cache-misses --top 10\n"
             "  pfleet stat -e ipc --sort cpu_model --since 1d\n"
             "  pfleet stat -e cache-misses --host db3 --sort sym",
    .runs_command = true,
    .redirects =
        (const Redirect[]){
            {"-C", "-a -A shows each CPU apart"},
            {"-j", "write --json"},
            {0},
        },
};

static const struct argp_option flags[] = {
    {"filter", OPTION_FILTER, "EXPR", 0,
     "Count here only what matches, of the tracepoints of the -e before it"},
    {"verbose", 'v', NULL, 0, "Show the raw value, time enabled and time running"},
    {0},
};

// Events are parsed only once they are known to be for this machine, which may not have the events
// of another host.
static bool parse_events(StatOptions *stat, GError **error)
{
    const Selection *selection = &stat->view->selection;

    while (stat->lists_parsed < selection->n_event_lists) {
        if (!events_parse(stat->events, selection->event_lists[stat->lists_parsed++], NULL,
                          error)) {
            return false;
        }
    }
    return true;
}

static bool set_option(void *target, int key, const char *value, GError **error)
{
    StatOptions *stat = target;

    if (key == OPTION_FILTER) {
        stat->is_filtered = true;
        return parse_events(stat, error) && events_filter(stat->events, value, error);
    }
    stat->verbose = true;
    return true;
}

static void advise_if_unsupported(const Pfleet__Reply *reply)
{
    for (size_t i = 0; i < reply->n_counters; i++) {
        if (reply->counters[i]->total->status != PFLEET__STATUS__NOT_SUPPORTED) {
            return;
        }
    }
    log_line("none of these hosts can count that; virtual machines often have no PMU\n"
             "hint: software events work everywhere: pfleet stat -e page-faults");
}

static bool show_stored(const StatOptions *stat, GError **error)
{
    QueryResult result;

    if (!view_ask(stat->view, &result, error)) {
        return false;
    }
    advise_if_unsupported(result.reply);
    Printer printer = output_open(stat->view->format);
    render_counters(&printer, &result, stat->verbose);
    return output_close(&printer, error);
}

static bool fail_mixed(GError **error)
{
    return fail(
        error, ERROR_USAGE,
        "these flags mix counting here and now with reading stored counters\n"
        "hint: give a command or -a, or else a source and selectors; see `pfleet stat --help`");
}

static bool count_here(StatOptions *stat, LocalStat *local, int *status, GError **error)
{
    Pfleet__Query *query = stat->view->selection.query;
    bool has_target = local->all_cpus || local->command[0] != NULL || query_names_target(query);

    if (stat->request.is_sorted || query->bucket_ns != 0 || query->since != NULL ||
        query->until != NULL || query->top != 0 || query->n_focus > 0) {
        return fail_mixed(error);
    }
    if (!parse_events(stat, error) || !query_take_target(query, &local->target, error)) {
        return false;
    }
    if (query->n_selectors > 0) {
        return fail_mixed(error);
    }
    local->events = stat->events;
    local->format = stat->view->format;
    local->verbose = stat->verbose;
    // As in perf, `stat -I 1000` alone watches the host.
    return ((has_target && !local->all_cpus) || target_set_host(&local->target, error)) &&
           local_stat_run(local, status, error);
}

bool command_stat(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_empty();
    g_auto(GStrv) command = NULL;
    g_autoptr(GArray) events = events_new();
    StatOptions stat = {.view = &view,
                        .request = view_request_start(&stat_rules, &view.selection),
                        .events = events};
    LocalStat local = {0};
    OptionGroup groups[] = {
        local_stat_options(&local),
        view_request_options(&stat.request),
        {"Counters:", flags, set_option, &stat},
        view_table_options(&view),
        {0},
    };

    if (!view_parse_flags(&view, &usage, groups, argc, argv, &command, error)) {
        return false;
    }
    local.has_flags |= stat.is_filtered;
    bool wants_local =
        local.has_flags || command[0] != NULL || query_names_target(view.selection.query);
    if (view_names_source(&view) || !wants_local) {
        return selection_finish(&view.selection, command, error) &&
               (local.has_flags ? fail_mixed(error) : show_stored(&stat, error));
    }
    local.command = command;
    bool succeeded = count_here(&stat, &local, status, error);
    target_clear(&local.target);
    return succeeded;
}
