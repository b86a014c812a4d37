#include "cli/local/local_stat.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/program.h"
#include "cli/terminal/output.h"
#include "cli/text/local_counts.h"
#include "collect/target/target_watch.h"

typedef struct {
    LocalStat *stat;
    int signal_fd;
    GArray *specs; // of Event
    Canvas canvas;
    TallyStyle style;
    Tally tally;
    bool was_interrupted;
    int status;
} Job;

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

// Counts until the watch ends. Under -I each interval is printed, and forgotten.
static void count(Job *job, TargetWatch *watch, const EventSet *set, const GPtrArray *events,
                  int64_t began_ns)
{
    int64_t interval_ns = (int64_t)job->stat->interval_ms * NS_PER_MS;
    int64_t read_ns = began_ns;

    for (bool goes_on = true; goes_on;) {
        int64_t due_ns = interval_ns > 0
                             ? read_ns + interval_ns - (read_ns - began_ns) % interval_ns
                             : INT64_MAX;
        goes_on = watch_wait(watch, -1, due_ns);
        int64_t now_ns = clock_monotonic_ns();
        if (goes_on && now_ns < due_ns) {
            continue;
        }
        tally_read(&job->tally, set, events, now_ns - read_ns);
        read_ns = now_ns;
        if (interval_ns > 0) {
            job->style.interval_end_s = (double)(now_ns - began_ns) / 1e9;
            render_tally(&job->canvas, &job->tally, &job->style);
            fflush(job->canvas.file);
            tally_clear(&job->tally);
            job->tally = tally_start(job->stat->by_cpu);
        }
    }
}

static bool run_once(Job *job, GError **error)
{
    Target *target = &job->stat->target;
    g_autoptr(TargetWatch) watch = watch_new(target, job->stat->command, job->signal_fd, error);
    g_autoptr(EventSet) set =
        watch != NULL ? event_set_new(target, job->specs->len, 0, error) : NULL;
    g_autoptr(GPtrArray) events = g_ptr_array_new();

    if (set == NULL) {
        return false;
    }
    for (guint i = 0; i < job->specs->len; i++) {
        OpenEvent *event = event_set_add(set, &g_array_index(job->specs, Event, i), NULL, error);
        if (event == NULL) {
            return false;
        }
        g_ptr_array_add(events, event);
    }
    // Standard error is also where scripts read the fields and the JSON.
    if (job->tally.elapsed_ns.runs == 0 &&
        (job->canvas.format == FORMAT_TEXT || job->stat->output)) {
        log_lines(event_set_notices(set));
    }
    int64_t began_ns = clock_monotonic_ns();
    event_set_enable(set);
    if (!watch_start(watch, job->stat->limit_ns, error)) {
        return false;
    }
    count(job, watch, set, events, began_ns);
    if (target_is_command(target)) {
        measure_add(&job->tally.user_ns, nanoseconds(child_usage(watch_child(watch))->ru_utime));
        measure_add(&job->tally.system_ns, nanoseconds(child_usage(watch_child(watch))->ru_stime));
    }
    job->was_interrupted = watch_was_interrupted(watch);
    if (watch_status(watch) != 0 && job->status == 0) {
        job->status = watch_status(watch);
        if (job->stat->repeat > 1 && job->canvas.format == FORMAT_TEXT) {
            log_line("run %" PRIu64 " failed with status %d, and is in the means",
                     job->tally.elapsed_ns.runs, job->status);
        }
    }
    return true;
}

static bool run_all(Job *job, GError **error)
{
    for (uint64_t run = 0; run < MAX(job->stat->repeat, 1) && !job->was_interrupted; run++) {
        if (!run_once(job, error)) {
            return false;
        }
    }
    if (job->stat->interval_ms == 0) {
        render_tally(&job->canvas, &job->tally, &job->style);
    }
    return output_flush(job->canvas.file,
                        job->stat->output != NULL ? job->stat->output : "standard error", error);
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
    Job job = {
        .stat = stat,
        .signal_fd = program_stop_signals(),
        .specs = stat->events,
        .canvas = {output != NULL ? output : stderr,
                   stat->separator != NULL ? FORMAT_CSV : stat->format},
        .style = {subject, stat->separator != NULL ? stat->separator : ",", stat->verbose, NAN},
        .tally = tally_start(stat->by_cpu),
    };
    bool succeeded = run_all(&job, error);
    tally_clear(&job.tally);
    *status = job.status;
    return succeeded;
}
