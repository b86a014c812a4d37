// Periods, and the scaling of multiplexed counters.
#include <math.h>

#include "agent/perf/period.h"
#include "agent/perf/reading.h"
#include "agent/perf/rings.h"
#include "base/units.h"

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
        uint64_t period_ns = period_detuned_ns(19, random);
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

static Reading scaled_growth(Reading before, Reading now)
{
    Reading place = {0};

    reading_pool(&place, &now, &before);
    reading_scale(&place, true);
    return place;
}

static void each_interval_is_scaled_by_itself(void)
{
    Reading first = {1000, 1000000000, 500000000};
    Reading second = {1100, 2000000000, 1500000000};
    Reading starved = scaled_growth((Reading){0}, (Reading){0, 1000000000, 0});
    Reading idle = scaled_growth(second, second);

    g_assert_cmpuint(scaled_growth((Reading){0}, first).value, ==, 2000);
    g_assert_cmpuint(scaled_growth(first, second).value, ==, 100);
    g_assert_false(reading_was_counted(&starved));
    g_assert_true(reading_was_counted(&idle));
    g_assert_cmpuint(
        scaled_growth((Reading){0}, (Reading){1ULL << 50, 1ULL << 42, 1ULL << 41}).value, ==,
        1ULL << 51);
}

static void a_thread_on_two_kinds_of_core_is_not_scaled_up(void)
{
    Reading place = {0};

    reading_pool(&place, &(Reading){700, 100, 70}, &(Reading){0});
    reading_pool(&place, &(Reading){150, 100, 30}, &(Reading){0});
    reading_scale(&place, true);
    g_assert_cmpuint(place.value, ==, 850);
}

static void times_longer_than_the_interval_are_cut(void)
{
    Reading place = {1000, 5000000100, 5000000050};

    reading_limit_time(&place, 100);
    reading_scale(&place, true);
    g_assert_cmpuint(place.value, ==, 2000);
}

static void cpu_lists_may_have_gaps(void)
{
    CpuSet set = cpus_parse("0-1,4,100-101\n");

    g_assert_cmpint(cpus_count(&set), ==, 5);
    g_assert_cmpint(cpus_next(&set, 1), ==, 4);
    g_assert_cmpint(cpus_next(&set, 4), ==, 100);
    g_assert_cmpint(cpus_next(&set, 101), ==, -1);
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
    g_test_add_func("/reading/each-interval-is-scaled", each_interval_is_scaled_by_itself);
    g_test_add_func("/reading/hybrid-thread", a_thread_on_two_kinds_of_core_is_not_scaled_up);
    g_test_add_func("/reading/impossible-times", times_longer_than_the_interval_are_cut);
    g_test_add_func("/cpus/lists-may-have-gaps", cpu_lists_may_have_gaps);
    g_test_add_func("/rings/grow-with-the-rate", rings_grow_with_the_rate);
    return g_test_run();
}
