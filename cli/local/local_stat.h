// `stat` with a target: counts here and now, as `perf stat` does.
#pragma once

#include "cli/text/printer.h"
#include "collect/events/event.h"
#include "collect/target/target.h"

typedef struct {
    Target target;
    char *const *command;
    GArray *events; // of Event; if it is empty, the default ones are added
    OutputFormat format;
    bool verbose;

    // From local_stat_options().
    bool has_flags;
    bool all_cpus;
    unsigned detail;
    uint64_t repeat;
    uint64_t interval_ms;
    int64_t limit_ns;
    bool by_cpu;
    const char *separator;
    const char *output;
} LocalStat;

OptionGroup local_stat_options(LocalStat *stat);

// Sets *status to the command's; of several runs, the first that failed.
bool local_stat_run(LocalStat *stat, int *status, GError **error);
