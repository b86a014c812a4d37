#include "cli/local/local_stat.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/program.h"
#include "cli/local/counts_text.h"
#include "cli/terminal/output.h"
#include "collect/target/target_watch.h"

typedef struct {
    LocalStat *stat;
    int signal_fd;
    GArray *specs; // of Event
    Printer printer;
    CountsStyle style;
    Counts counts;
    bool was_interrupted;
    int status;
} StatSession;

enum {
    OPTION_FOR = OPTION_LONG_ONLY
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    LocalStat *stat = target;

    stat->has_flags = true;
    switch (key) {
    case 'a':
        stat->all_cpus = true;
        return true;
    case 'd':
        stat->detail++;
        return true;
    case 'r':
        return number_parse(value, 1, 1000000, &stat->repeat, error);
    case 'I':
        return number_parse(value, 1, 86400000, &stat->interval_ms, error);
    case 'A':
        stat->by_cpu = true;
        return true;
    case 'x':
        stat->separator = strcmp(value, "\\t") == 0 ? "\t" : value;
        return true;
    case 'o':
        stat->output = value;
        return true;
    default:
        return duration_parse(value, &stat->limit_ns, error);
    }
}

OptionGroup local_stat_options(LocalStat *stat)
{
    static const struct argp_option flags[] = {
        {"all-cpus", 'a', NULL, 0, "The whole host"},
        {"detailed", 'd', NULL, 0, "Add cache events; twice and three times, more"},
        {"repeat", 'r', "N", 0, "Run the command N times, and show means and their errors"},
        {"interval-print", 'I', "MS", 0, "Show the counts every MS milliseconds"},
        {"no-aggr", 'A', NULL, 0, "Show each CPU apart"},
        {"field-separator", 'x', "SEP", 0, "Print bare fields, separated by SEP"},
        {"output", 'o', "FILE", 0, "Write there, and not to standard error"},
        {"for", OPTION_FOR, "DURATION", 0, "Stop after this long"},
        {0},
    };

    return (OptionGroup){"Counting here and now (a command, -a, --pid, --cgroup or --unit):", flags,
                         set_option, stat};
}

static bool choose_events(const LocalStat *stat, GArray *specs, GError **error)
{
    static const char *const details[] = {
        "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
        ("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
         "iTLB-load-misses"),
        "L1-dcache-prefetches,L1-dcache-prefetch-misses",
    };
    bool is_cpu_wide = stat->target.kind == TARGET_HOST || stat->target.kind == TARGET_CGROUP;
    g_autofree char *usual = g_strconcat(is_cpu_wide ? "cpu-clock" : "task-clock",
                                         ",context-switches,cpu-migrations,page-faults,cycles,"
                                         "instructions,branches,branch-misses",
                                         NULL);

    if (stat->by_cpu && !is_cpu_wide) {
        return fail(error, ERROR_USAGE, "-A needs counters that stay on CPUs\nhint: add -a");
    }
    if (specs->len == 0 && !events_parse(specs, usual, NULL, error)) {
        return false;
    }
    for (size_t i = 0; i < MIN(stat->detail, G_N_ELEMENTS(details)); i++) {
        events_parse(specs, details[i], NULL, NULL);
    }
    return true;
}

static char *describe_subject(const LocalStat *stat)
{
    const GArray *pids = stat->target.pids;
    g_autofree char *command = g_strjoinv(" ", (char **)stat->command);
    GString *subject = g_string_new(pids != NULL ? "process id '" : "'");

    for (guint i = 0; pids != NULL && i < pids->len; i++) {
        g_string_append_printf(subject, "%s%d", i > 0 ? "," : "", g_array_index(pids, pid_t, i));
    }
    if (pids == NULL) {
        g_string_append(subject, stat->target.kind == TARGET_HOST ? "system wide"
                                 : target_cgroup(&stat->target) ?: command);
    }
    return g_string_free(g_string_append_c(subject, '\''), false);
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)(time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000);
}

// Counts until it is time to stop. With -I, each interval is printed and the counts start again.
static void count(StatSession *session, TargetWatch *watch, const EventSet *set,
                  const GPtrArray *events, int64_t began_ns)
{
    int64_t interval_ns = (int64_t)session->stat->interval_ms * NS_PER_MS;
    int64_t read_ns = began_ns;

    for (bool goes_on = true; goes_on;) {
        int64_t due_ns = interval_ns > 0
                             ? read_ns + interval_ns - (read_ns - began_ns) % interval_ns
                             : INT64_MAX;
        goes_on = target_watch_wait(watch, -1, due_ns);
        int64_t now_ns = clock_monotonic_ns();
        if (goes_on && now_ns < due_ns) {
            continue;
        }
        counts_read(&session->counts, set, events, now_ns - read_ns);
        read_ns = now_ns;
        if (interval_ns > 0) {
            session->style.interval_end_s = (double)(now_ns - began_ns) / 1e9;
            counts_text_print(&session->printer, &session->counts, &session->style);
            fflush(session->printer.file);
            counts_clear(&session->counts);
            session->counts = counts_start(session->stat->by_cpu);
        }
    }
}

static bool run_once(StatSession *session, GError **error)
{
    Target *target = &session->stat->target;
    g_autoptr(TargetWatch) watch =
        target_watch_new(target, session->stat->command, session->signal_fd, error);
    g_autoptr(EventSet) set =
        watch != NULL ? event_set_new(target, session->specs->len, 0, error) : NULL;
    g_autoptr(GPtrArray) events = g_ptr_array_new();

    if (set == NULL) {
        return false;
    }
    for (guint i = 0; i < session->specs->len; i++) {
        OpenEvent *event =
            event_set_add(set, &g_array_index(session->specs, Event, i), NULL, error);
        if (event == NULL) {
            return false;
        }
        g_ptr_array_add(events, event);
    }
    // Scripts read the fields or the JSON from standard error, so notices must not be mixed into
    // them.
    if (session->counts.elapsed_ns.runs == 0 &&
        (session->printer.format == FORMAT_TEXT || session->stat->output)) {
        log_lines(event_set_notices(set));
    }
    int64_t began_ns = clock_monotonic_ns();
    event_set_enable(set);
    if (!target_watch_start(watch, session->stat->limit_ns, error)) {
        return false;
    }
    count(session, watch, set, events, began_ns);
    if (target_is_command(target)) {
        run_statistic_add(&session->counts.user_ns,
                          nanoseconds(child_usage(target_watch_child(watch))->ru_utime));
        run_statistic_add(&session->counts.system_ns,
                          nanoseconds(child_usage(target_watch_child(watch))->ru_stime));
    }
    session->was_interrupted = target_watch_was_interrupted(watch);
    if (target_watch_status(watch) != 0 && session->status == 0) {
        session->status = target_watch_status(watch);
        if (session->stat->repeat > 1 && session->printer.format == FORMAT_TEXT) {
            log_line("run %" PRIu64 " failed with status %d, and is in the means",
                     session->counts.elapsed_ns.runs, session->status);
        }
    }
    return true;
}

static bool run_all(StatSession *session, GError **error)
{
    for (uint64_t run = 0; run < MAX(session->stat->repeat, 1) && !session->was_interrupted;
         run++) {
        if (!run_once(session, error)) {
            return false;
        }
    }
    if (session->stat->interval_ms == 0) {
        counts_text_print(&session->printer, &session->counts, &session->style);
    }
    return output_flush(session->printer.file,
                        session->stat->output != NULL ? session->stat->output : "standard error",
                        error);
}

static bool check_flags(const LocalStat *stat, GError **error)
{
    if (stat->repeat > 1 && (stat->command[0] == NULL || stat->interval_ms > 0)) {
        return fail(error, ERROR_USAGE,
                    "-r needs a command, and excludes -I\nhint: pfleet stat -r 5 -- COMMAND");
    }
    return stat->separator == NULL || stat->format != FORMAT_JSON ||
           fail(error, ERROR_USAGE, "choose one of --json and -x");
}

bool local_stat_run(LocalStat *stat, int *status, GError **error)
{
    g_autofree char *subject = describe_subject(stat);
    g_autoptr(FILE) output = NULL;

    if (!check_flags(stat, error) || !choose_events(stat, stat->events, error)) {
        return false;
    }
    if (stat->output != NULL && (output = fopen(stat->output, "we")) == NULL) {
        error_set_errno(error, "cannot write to %s", stat->output);
        return error_hint(error, "name another file with -o FILE");
    }
    StatSession session = {
        .stat = stat,
        .signal_fd = program_stop_signals(),
        .specs = stat->events,
        .printer = {output != NULL ? output : stderr,
                    stat->separator != NULL ? FORMAT_CSV : stat->format},
        .style = {subject, stat->separator != NULL ? stat->separator : ",", stat->verbose, NAN},
        .counts = counts_start(stat->by_cpu),
    };
    bool succeeded = run_all(&session, error);
    counts_clear(&session.counts);
    *status = session.status;
    return succeeded;
}
