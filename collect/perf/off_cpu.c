#include "collect/perf/off_cpu.h"

#include "base/error.h"
#include "collect/perf/catalog.h"

bool off_cpu_check(const Event *event, const Sampling *sampling, const Target *target,
                   GError **error)
{
    bool is_host = !target_follows_tasks(target) && target->kind != TARGET_CGROUP;

    if (sampling == NULL) {
        return fail(error, ERROR_USAGE,
                    "off-cpu cannot be counted\nhint: record it: pfleet record -e off-cpu");
    }
    if (event->levels != 0 || event->period != 0 || event->frequency != 0) {
        return fail(error, ERROR_USAGE,
                    "off-cpu times every wait, so it takes no rate and no u, k or h\n"
                    "hint: write -e off-cpu");
    }
    if (catalog_probe(event->name).ability == ABILITY_DENIED) {
        return fail(error, ERROR_DENIED,
                    "cannot record off-cpu: threads are switched in the kernel, which you may not "
                    "watch (kernel.perf_event_paranoid is %d)\nhint: run as root, or grant "
                    "CAP_PERFMON",
                    perf_paranoid_level());
    }
    if (is_host && sampling->call_graph == CALL_GRAPH_DWARF && !event->without_stacks) {
        return fail(error, ERROR_USAGE,
                    "off-cpu would copy a stack at every context switch of the host\nhint: add "
                    "--call-graph fp, or narrow it with --unit or --cgroup; without --host, "
                    "also --pid or a command");
    }
    return true;
}
