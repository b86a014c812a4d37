#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/output.h"
#include "cli/render/counters.h"
#include "cli/view.h"

typedef struct {
    View *view;
    bool verbose;
} Stat;

enum {
    OPTION_BUCKET = OPTION_LONG_ONLY
};

static const Usage usage = {
    .name = "pfleet stat",
    .about = "Show stored counters, highest first.\v"
             "Keys: host, label.K, cpu_model, kernel, time. Those of report, such as sym,\n"
             "comm and dso, give an estimate from the event's samples.\n"
             "Ratios for -e: ipc, cache-miss-rate, cache-mpki, branch-miss-rate\n"
             "\n"
             "Examples:\n"
             "  pfleet stat --event cache-misses --top 10\n"
             "  pfleet stat -e ipc --sort cpu_model --since 1d\n"
             "  pfleet stat -e cache-misses --host db3 --sort sym",
};

static const struct argp_option flags[] = {
    {"sort", 's', "KEYS", 0, "Group by these keys (default: host)"},
    {"bucket", OPTION_BUCKET, "DURATION", 0, "The step of the key 'time'"},
    {"verbose", 'v', NULL, 0, "Show the raw value, time enabled and time running"},
    {0},
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    Stat *stat = target;

    switch (key) {
    case 's':
        return selection_set_keys(&stat->view->selection, value, error);
    case OPTION_BUCKET:
        return selection_set_bucket(&stat->view->selection, value, error);
    default:
        stat->verbose = true;
        return true;
    }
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

static bool show_stored(const Stat *stat, GError **error)
{
    Answer answer;

    if (!view_ask(stat->view, &answer, error)) {
        return false;
    }
    advise_if_unsupported(answer.reply);
    Canvas canvas = output_open(stat->view->format);
    render_counters(&canvas, &answer, stat->verbose);
    return output_close(&canvas, error);
}

bool command_stat(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__COUNTERS, "host");
    Stat stat = {.view = &view};
    OptionGroup groups[] = {
        {"Counters:", flags, set_option, &stat}, view_table_options(&view), {0}};

    return view_parse(&view, &usage, groups, argc, argv, error) && show_stored(&stat, error);
}
