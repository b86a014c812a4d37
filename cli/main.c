// pfleet: finds the verb and runs it.
#include <string.h>

#include "base/error.h"
#include "base/program.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "collect/collector.h"

typedef struct {
    const char *name;
    Command *run;
    const char *summary;
} Verb;

static Command command_help;

static const Verb verbs[] = {
    {"record", command_record, "Sample a command, some processes or this host into a file"},
    {"import", command_import, "Add perf, pprof or folded profiles, or other databases"},
    {"report", command_report, "Show where the samples fell"},
    {"stat", command_stat, "Count events here and now, or show stored counters"},
    {"top", command_top, "Watch where the samples fall, in a fleet or here"},
    {"flame", command_flame, "Draw a flame graph, or a differential one"},
    {"export", command_export, "Write merged stacks, for flame graphs"},
    {"annotate", command_annotate, "Show a function's samples on its lines and instructions"},
    {"diff", command_diff, "Show what grew and what shrank, beyond the noise"},
    {"outliers", command_outliers, "Show the hosts that are unlike their peers"},
    {"web", command_web, "Serve a UI for a browser, and metrics for Prometheus"},
    {"hist", command_hist, "Show histograms, with their percentiles"},
    {"heatmap", command_heatmap, "Draw a histogram over time"},
    {"trace", command_trace, "Show system calls, their errors and their times"},
    {"kmem", command_kmem, "Show the kernel's allocations by call site"},
    {"timechart", command_timechart, "Draw each host's CPU by command over time"},
    {"hosts", command_hosts, "Show the hosts that have reported, and how well"},
    {"captures", command_captures, "Show the captures that are stored"},
    {"list", command_list, "Show the events that can be opened here, or that a fleet has"},
    {"doctor", command_doctor, "Show what this machine allows, and how to fix it"},
    {"symbols", command_symbols, "Give names and lines to builds that ran stripped"},
    {"key", command_key, "Add, list and revoke an aggregator's keys"},
    {"backup", command_backup, "Copy a database, even while it is being written"},
    {"delete", command_delete, "Remove some hosts' data, or a capture"},
    {"help", command_help, "Show a verb's flags and examples"},
};

// Shell completion reads the list of verbs.
static void print_overview(FILE *file)
{
    fputs("Usage: pfleet VERB [OPTION...]\n"
          "Linux perf for a fleet, or for one machine.\n"
          "\n"
          "Verbs:\n",
          file);
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        fprintf(file, "  %-9s  %s\n", verbs[i].name, verbs[i].summary);
    }
    fputs("\n"
          "Options:\n"
          "  -h, --help     Show this help\n"
          "      --version  Show the version\n"
          "\n"
          "Examples:\n"
          "  pfleet record -- make && pfleet report\n"
          "  pfleet report --host 'web*' --sort dso,sym\n"
          "  pfleet stat --event cache-misses --top 10\n"
          "  pfleet export --since 15m | flamegraph.pl > fleet.svg\n"
          "  pfleet help report\n",
          file);
}

static bool run_verb(int argc, char **argv, int *status, GError **error)
{
    const char *names[G_N_ELEMENTS(verbs) + 1] = {NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (strcmp(argv[0], verbs[i].name) == 0) {
            return verbs[i].run(argc, argv, status, error);
        }
        names[i] = verbs[i].name;
    }
    if (argv[0][0] == '-') {
        return fail(error, ERROR_USAGE,
                    "expected a verb, not the flag '%s'\nhint: flags follow the verb; see "
                    "`pfleet --help`",
                    argv[0]);
    }
    g_autofree char *suggestion = text_suggestion(argv[0], names);
    return fail(error, ERROR_USAGE, "unknown verb '%s'%s\nhint: %s", argv[0], suggestion,
                strcmp(argv[0], "script") == 0 ? "`pfleet export` writes folded stacks"
                                               : "`pfleet --help` lists the verbs");
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static bool command_help(int argc, char **argv, int *status, GError **error)
{
    if (argc < 2 || asks_for_help(argv[1])) {
        print_overview(stdout);
        return true;
    }
    return run_verb(2, (char *[]){argv[1], "--help", NULL}, status, error);
}

static bool run(int argc, char **argv, int *status, GError **error)
{
    if (argc == 0) {
        print_overview(stderr);
        *status = 2;
        return true;
    }
    if (strcmp(argv[0], "--version") == 0) {
        puts("pfleet " PFLEET_VERSION);
        return true;
    }
    return (asks_for_help(argv[0]) ? command_help : run_verb)(argc, argv, status, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    int status = 0;

    helper_serve_if_asked(argc, argv);
    program_init("pfleet");
    output_init();
    if (run(MAX(argc - 1, 0), argv + 1, &status, &error) || error_is(error, ERROR_HELP_SHOWN)) {
        g_clear_error(&error);
        output_flush(stdout, "standard output", &error);
    }
    return error != NULL ? error_report(error) : status;
}
