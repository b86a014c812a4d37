#include "agent/perf/period.h"

#include <linux/perf_event.h>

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
    const Encoding *encoding = &event->encodings[0]; // the name may be software/config=2/
    bool is_fault = encoding->type == PERF_TYPE_SOFTWARE &&
                    (encoding->config[0] == PERF_COUNT_SW_PAGE_FAULTS ||
                     encoding->config[0] == PERF_COUNT_SW_PAGE_FAULTS_MIN);

    return is_fault ? FAULT_PERIOD : 1;
}
