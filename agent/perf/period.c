#include "agent/perf/period.h"

#include "base/units.h"

// Faults come at up to a million a second, too fast to copy a stack for each. A prime does not
// fall into step with a loop over pages.
enum {
    FAULT_PERIOD = 31
};

uint64_t period_detuned_ns(uint64_t frequency, GRand *random)
{
    double offset = g_rand_double_range(random, 0.01, 0.03) * (g_rand_boolean(random) ? 1 : -1);

    return (uint64_t)((double)NS_PER_SECOND / (double)frequency * (1 + offset));
}

uint64_t period_default(const Event *event)
{
    return event_is(event, "page-faults") || event_is(event, "minor-faults") ? FAULT_PERIOD : 1;
}
