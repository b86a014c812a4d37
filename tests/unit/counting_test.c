// Periods, and the scaling of multiplexed counters.
#include <math.h>

#include "base/units.h"
#include "collect/events/period.h"
#include "collect/perf/reading.h"
#include "collect/perf/rings.h"

// What an hour of sampling makes of a job that runs for the first 15 ms of each second, as a
// multiple of the truth.
static double weigh_job(uint64_t period_ns, GRand *random)
{
    const int64_t job_ns = 15 * NS_PER_MS;
    uint64_t weight_ns = 0;

    for (int64_t at = g_rand_int_range(random, 0, 1000000000); at < NS_PER_HOUR; at += period_ns) {
        weight_ns += at % NS_PER_SECOND < job_ns ? period_ns : 0;
    }
    return (double)weight_ns / (double)(3600 * job_ns);
}

static void periodic_job_is_weighed_without_bias(void)
{
    enum {
        HOURS = 200
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(19);
    int good_detuned = 0;
    int good_exact = 0;
    double mean = 0;

    for (int hour = 0; hour < HOURS; hour++) {
        uint64_t period_ns = period_jittered_ns(19, random);
        double detuned = weigh_job(period_ns, random);
        g_assert_cmpfloat_with_epsilon(fabs((double)period_ns * 19 / 1e9 - 1), 0.02, 0.0101);
        mean += detuned / HOURS;
        good_detuned += fabs(detuned - 1) < 0.1;
        good_exact += fabs(weigh_job(NS_PER_SECOND / 19, random) - 1) < 0.1;
    }
    // An hour has about 1,000 hits, so 10% is three sigma; the mean of 200 is good to 0.7%.
    g_assert_cmpfloat_with_epsilon(mean, 1, 0.007);
    g_assert_cmpint(good_detuned, >=, HOURS * 97 / 100);
    g_assert_cmpint(good_exact, <, HOURS / 10);
}

static EventReading scaled_growth(EventReading before, EventReading now)
{
    EventReading place = {0};

    reading_add_in_turn(&place, &now, &before);
    reading_scale(&place, true);
    return place;
}

static void each_interval_is_scaled_by_itself(void)
{
    EventReading first = {1000, 1000000000, 500000000};
    EventReading second = {1100, 2000000000, 1500000000};
    EventReading starved = scaled_growth((EventReading){0}, (EventReading){0, 1000000000, 0});
    EventReading idle = scaled_growth(second, second);

    g_assert_cmpuint(scaled_growth((EventReading){0}, first).value, ==, 2000);
    g_assert_cmpuint(scaled_growth(first, second).value, ==, 100);
    g_assert_false(reading_was_counted(&starved));
    g_assert_true(reading_was_counted(&idle));
    g_assert_cmpuint(
        scaled_growth((EventReading){0}, (EventReading){1ULL << 50, 1ULL << 42, 1ULL << 41}).value,
        ==, 1ULL << 51);
}

static void a_thread_on_two_kinds_of_core_is_not_scaled_up(void)
{
    EventReading place = {0};

    reading_add_in_turn(&place, &(EventReading){700, 100, 70}, &(EventReading){0});
    reading_add_in_turn(&place, &(EventReading){150, 100, 30}, &(EventReading){0});
    reading_scale(&place, true);
    g_assert_cmpuint(place.value, ==, 850);
}

static void times_longer_than_the_interval_are_cut(void)
{
    EventReading place = {1000, 5000000100, 5000000050};

    reading_limit_time(&place, 100);
    reading_scale(&place, true);
    g_assert_cmpuint(place.value, ==, 2000);
}

enum {
    TICKS_PER_BATCH = 10000, // of a millisecond
    BATCHES = 60,
};

// A CPU's counter as the kernel runs it: a new period starts from nothing.
typedef struct {
    uint64_t since_sample;
    uint64_t in_batch;
} ModelCounter;

typedef struct {
    double truth;
    double weight;
    double samples;
} ModelFunction;

static void model_count(ModelCounter *counter, ModelFunction *function, uint64_t events,
                        uint64_t period)
{
    uint64_t overflows = (counter->since_sample + events) / period;

    counter->since_sample = (counter->since_sample + events) % period;
    counter->in_batch += events;
    function->truth += (double)events;
    function->weight += (double)(overflows * period);
    function->samples += (double)overflows;
}

// On one CPU a steady function has 49% of the events, and bursts in 5% of the time have the rest.
// Another CPU has less than a period's events in each batch.
static void a_tuned_period_weighs_bursts_and_quiet_cpus(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    PeriodTuning tuning = period_tuning_start(7);
    ModelCounter counters[2] = {0};
    ModelFunction steady = {0};
    ModelFunction bursty = {0};
    ModelFunction quiet = {0};
    int burst_left = 0;

    g_assert_true(period_tuning_update(&tuning, 2e7));
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int tick = 0; tick < TICKS_PER_BATCH; tick++) {
            burst_left = g_rand_int_range(random, 0, 1000) == 0 ? 50 : MAX(burst_left - 1, 0);
            model_count(&counters[0], burst_left > 0 ? &bursty : &steady,
                        burst_left > 0 ? 200000 : 10000, tuning.period);
            model_count(&counters[1], &quiet, 200, tuning.period);
        }
        bool has_changed = period_tuning_update(&tuning, (double)counters[0].in_batch / 10);
        for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
            counters[i] = (ModelCounter){has_changed ? 0 : counters[i].since_sample};
        }
    }
    g_assert_cmpfloat_with_epsilon(bursty.weight / bursty.truth, 1, 0.03);
    g_assert_cmpfloat_with_epsilon(steady.weight / steady.truth, 1, 0.03);
    g_assert_cmpfloat_with_epsilon(quiet.weight / quiet.truth, 1, 0.1);
    g_assert_cmpfloat_with_epsilon((steady.samples + bursty.samples) / (BATCHES * 10), 7, 2.5);
}

static void a_tuned_period_rises_at_once_and_falls_slowly(void)
{
    PeriodTuning tuning = period_tuning_start(10);

    g_assert_true(period_tuning_update(&tuning, 0));
    g_assert_cmpuint(tuning.period, ==, 1009);
    g_assert_true(period_tuning_update(&tuning, 1e8));
    g_assert_cmpuint(tuning.period, ==, 10000001);
    g_assert_false(period_tuning_update(&tuning, 1e6));
    for (int batch = 0; batch < 30; batch++) {
        period_tuning_update(&tuning, 1e6);
    }
    g_assert_cmpfloat_with_epsilon((double)tuning.period, 1e5, 5e4);
}

// The thread ran on the first CPU, and went on while the reader waited before the second.
static void a_pause_between_two_reads_is_not_multiplexing(void)
{
    EventReading thread = {0};

    reading_add_in_turn(&thread, &(EventReading){500, 1000, 1000}, &(EventReading){0});
    reading_add_in_turn(&thread, &(EventReading){0, 1100, 0}, &(EventReading){0});
    reading_scale(&thread, true);
    g_assert_cmpuint(thread.value, ==, 500);
}

static void uncore_pmus_are_scaled_each_by_itself(void)
{
    EventReading socket = {0};

    reading_add_in_parallel(&socket, &(EventReading){100, 1000, 500}, &(EventReading){0});
    reading_add_in_parallel(&socket, &(EventReading){100, 1000, 1000}, &(EventReading){0});
    g_assert_cmpuint(socket.value, ==, 300);
}

static void a_guests_address_is_not_taken_for_the_kernels(void)
{
    static const uint16_t modes[] = {PERF_RECORD_MISC_GUEST_KERNEL, PERF_RECORD_MISC_GUEST_USER,
                                     PERF_RECORD_MISC_KERNEL};

    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        struct {
            struct perf_event_header header;
            uint64_t id_address_ids_time[4];
        } bytes = {{PERF_RECORD_SAMPLE, modes[i], sizeof bytes}, {1, 0xffffffff81000000, 7, 9}};
        bool is_host = modes[i] == PERF_RECORD_MISC_KERNEL;
        Record record;
        g_assert_true(
            record_decode(&bytes.header, &(struct perf_event_attr){.sample_period = 5}, &record));
        g_assert_cmpint(record.sample.in_kernel, ==, is_host);
        g_assert_cmpstr(record.sample.bin, ==, is_host ? NULL : "[guest]");
        g_assert_cmpuint(record.sample.weight, ==, 5);
    }
}

static void cpu_lists_may_have_gaps(void)
{
    CpuSet set = cpus_parse("0-1,4,100-101\n");

    g_assert_cmpint(cpus_count(&set), ==, 5);
    g_assert_cmpint(cpus_next(&set, 1), ==, 4);
    g_assert_cmpint(cpus_next(&set, 4), ==, 100);
    g_assert_cmpint(cpus_next(&set, 101), ==, -1);
    g_autofree char *list = cpus_format(&set);
    g_assert_cmpstr(list, ==, "0-1,4,100-101");
}

static void rings_grow_with_the_rate(void)
{
    g_assert_cmpuint(rings_size_for(19 * 33 * KIB), ==, 512 * KIB);
    g_assert_cmpuint(rings_size_for(99 * 33 * KIB), ==, 2 * MIB);
    g_assert_cmpuint(rings_size_for(9999 * 33 * KIB), ==, 16 * MIB);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/period/periodic-job-has-no-bias", periodic_job_is_weighed_without_bias);
    g_test_add_func("/period/bursts", a_tuned_period_weighs_bursts_and_quiet_cpus);
    g_test_add_func("/period/follows-the-rate", a_tuned_period_rises_at_once_and_falls_slowly);
    g_test_add_func("/record/guest", a_guests_address_is_not_taken_for_the_kernels);
    g_test_add_func("/reading/pause", a_pause_between_two_reads_is_not_multiplexing);
    g_test_add_func("/reading/uncore", uncore_pmus_are_scaled_each_by_itself);
    g_test_add_func("/reading/each-interval-is-scaled", each_interval_is_scaled_by_itself);
    g_test_add_func("/reading/hybrid-thread", a_thread_on_two_kinds_of_core_is_not_scaled_up);
    g_test_add_func("/reading/impossible-times", times_longer_than_the_interval_are_cut);
    g_test_add_func("/cpus/lists-may-have-gaps", cpu_lists_may_have_gaps);
    g_test_add_func("/rings/grow-with-the-rate", rings_grow_with_the_rate);
    return g_test_run();
}
