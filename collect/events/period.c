#include "collect/events/period.h"

#include <linux/perf_event.h>

#include "base/units.h"

// Faults come at up to a million a second, too fast to copy a stack for each. A prime does not
// fall into step with a loop over pages.
enum {
    FAULT_PERIOD = 31
};

#define FASTEST_RATE 4e9

// A quiet batch lowers the peak rate only by this factor, so the period still suits the next burst.
#define PEAK_DECAY 0.8

// A new period makes each CPU forget the events since its last sample. Were that to happen in every
// batch, a CPU with less than a period's events in a batch would never be sampled.
#define RETUNE_FACTOR 1.5

// Bounds the interrupts from a burst that follows a long quiet time, until the next update.
#define HARDWARE_PERIOD_MIN 1009.0

uint64_t period_jittered_ns(uint64_t frequency, GRand *random)
{
    double offset = g_rand_double_range(random, 0.01, 0.03) * (g_rand_boolean(random) ? 1 : -1);

    return (uint64_t)((double)NS_PER_SECOND / (double)frequency * (1 + offset));
}

uint64_t period_default(const Event *event)
{
    const EventEncoding *encoding = &event->encodings[0]; // the name may be software/config=2/
    bool is_fault = encoding->type == PERF_TYPE_SOFTWARE &&
                    (encoding->config[0] == PERF_COUNT_SW_PAGE_FAULTS ||
                     encoding->config[0] == PERF_COUNT_SW_PAGE_FAULTS_MIN);

    return is_fault ? FAULT_PERIOD : 1;
}

// It is odd, so as not to fall into step with a loop over a power of two.
static uint64_t period_for(double rate, uint64_t frequency)
{
    return (uint64_t)CLAMP(rate / (double)frequency, HARDWARE_PERIOD_MIN, 1e15) | 1;
}

PeriodTuning period_tuning_start(uint64_t frequency)
{
    return (PeriodTuning){.frequency = frequency, .period = period_for(FASTEST_RATE, frequency)};
}

bool period_tuning_update(PeriodTuning *tuning, double rate)
{
    tuning->peak_rate = MAX(MAX(rate, 1), tuning->peak_rate * PEAK_DECAY);
    uint64_t wanted = period_for(tuning->peak_rate, tuning->frequency);
    double ratio = (double)wanted / (double)tuning->period;

    if (ratio < RETUNE_FACTOR && ratio > 1 / RETUNE_FACTOR) {
        return false;
    }
    tuning->period = wanted;
    return true;
}
