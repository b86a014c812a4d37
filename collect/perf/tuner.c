#include "collect/perf/tuner.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/events/period.h"

// A shorter time tells too little about a rate.
#define MEASURE_MIN_NS (100 * NS_PER_MS)

enum {
    EXCESS_FACTOR = 4 // times the samples that are wanted
};

typedef struct {
    OpenEvent *event;
    PeriodTuning tuning; // its frequency is 0 unless this is a hardware event to be tuned
    uint64_t *counts;    // of each descriptor, at `read_ns`
    int64_t read_ns;
    uint64_t samples; // since then
} TunedEvent;

struct Tuner {
    size_t count;
    bool is_overloaded; // since the counters were last read
    TunedEvent events[];
};

Tuner *tuner_new(const GPtrArray *sampled)
{
    Tuner *tuner = g_malloc0(sizeof(Tuner) + sampled->len * sizeof(TunedEvent));

    tuner->count = sampled->len;
    for (size_t i = 0; i < tuner->count; i++) {
        TunedEvent *tuned = &tuner->events[i];
        tuned->event = sampled->pdata[i];
        if (tuned->event->tuned_frequency != 0 && !event_is_clock(&tuned->event->event)) {
            tuned->tuning = period_tuning_start(tuned->event->tuned_frequency);
            tuned->counts = g_new0(uint64_t, tuned->event->descriptors->len);
            tuned->read_ns = clock_monotonic_ns();
        }
    }
    return tuner;
}

void tuner_free(Tuner *tuner)
{
    for (size_t i = 0; i < tuner->count; i++) {
        g_free(tuner->events[i].counts);
    }
    g_free(tuner);
}

void tuner_count_sample(Tuner *tuner, size_t index)
{
    if (index < tuner->count) {
        tuner->events[index].samples++;
    }
}

void tuner_note_overload(Tuner *tuner)
{
    tuner->is_overloaded = true;
}

static void set_period(OpenEvent *event, uint64_t period)
{
    event->attr.sample_period = period;
    for (guint i = 0; i < event->descriptors->len; i++) {
        ioctl(g_array_index(event->descriptors, EventDescriptor, i).fd, PERF_EVENT_IOC_PERIOD,
              &period);
    }
}

// The most that any CPU has counted since the last call.
static uint64_t read_busiest(TunedEvent *tuned)
{
    const GArray *descriptors = tuned->event->descriptors;
    uint64_t most = 0;

    for (guint i = 0; i < descriptors->len; i++) {
        EventReading now = {0};
        if (read(g_array_index(descriptors, EventDescriptor, i).fd, &now,
                 offsetof(EventReading, value)) > 0 &&
            now.raw >= tuned->counts[i]) {
            most = MAX(most, now.raw - tuned->counts[i]);
            tuned->counts[i] = now.raw;
        }
    }
    return most;
}

static bool is_due(const TunedEvent *tuned, int64_t elapsed_ns, bool is_batch_end)
{
    uint64_t wanted = tuned->tuning.frequency * tuned->event->descriptors->len *
                      (uint64_t)(elapsed_ns / NS_PER_SECOND + 1);

    return tuned->samples > EXCESS_FACTOR * wanted ||
           (elapsed_ns >= MEASURE_MIN_NS && (is_batch_end || tuned->tuning.peak_rate == 0));
}

void tuner_follow_counters(Tuner *tuner, bool is_batch_end)
{
    int64_t now_ns = clock_monotonic_ns();

    for (size_t i = 0; i < tuner->count; i++) {
        TunedEvent *tuned = &tuner->events[i];
        int64_t elapsed_ns = MAX(now_ns - tuned->read_ns, 1);
        if (tuned->tuning.frequency == 0 ||
            !(tuner->is_overloaded || is_due(tuned, elapsed_ns, is_batch_end))) {
            continue;
        }
        double rate = (double)read_busiest(tuned) * NS_PER_SECOND / (double)elapsed_ns;
        tuned->read_ns = now_ns;
        tuned->samples = 0;
        if (period_tuning_update(&tuned->tuning, rate)) {
            set_period(tuned->event, tuned->tuning.period);
        }
    }
    tuner->is_overloaded = false;
}

void tuner_randomize_clocks(Tuner *tuner)
{
    g_autoptr(GRand) random = g_rand_new();

    for (size_t i = 0; i < tuner->count; i++) {
        OpenEvent *event = tuner->events[i].event;
        if (event->tuned_frequency != 0 && event_is_clock(&event->event)) {
            set_period(event, period_jittered_ns(event->tuned_frequency, random));
        }
    }
}
