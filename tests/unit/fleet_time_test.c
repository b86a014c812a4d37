// Which time the aggregator trusts, and by which it expires, when clocks are wrong or are set.
#include "aggregator/time/fleet_time.h"

#define YEAR_NS (366 * NS_PER_DAY)
#define MONTH_NS (31 * NS_PER_DAY)

enum {
    OWN_MACHINE = 1,
    MACHINE_A,
    MACHINE_B,
    MACHINE_C,
};

// Every other time in these tests is an error: how far it is from the true time.
typedef struct {
    FleetTime time;
    int64_t true_ns;
    int64_t uptime_ns;
    int64_t own_error_ns;
} World;

static void pass(World *world, int64_t duration_ns)
{
    world->true_ns += duration_ns;
    world->uptime_ns += duration_ns;
    fleet_time_update(&world->time, world->uptime_ns, world->true_ns + world->own_error_ns);
}

static World start_new(int64_t own_error_ns, int64_t uptime_ns)
{
    World world = {
        .true_ns = 20000 * NS_PER_DAY, .uptime_ns = uptime_ns, .own_error_ns = own_error_ns};

    world.time = fleet_time_new(OWN_MACHINE, uptime_ns, world.true_ns + own_error_ns);
    return world;
}

static World start_after(int64_t gap_ns, int64_t own_error_ns)
{
    World world = start_new(own_error_ns, NS_PER_HOUR);

    fleet_time_resume_after(&world.time, world.true_ns - gap_ns);
    pass(&world, 0);
    return world;
}

static void set_own_clock(World *world, int64_t error_ns)
{
    world->own_error_ns = error_ns;
    pass(world, 0);
}

static void hello(World *world, uint64_t machine, int64_t error_ns)
{
    fleet_time_add_reading(&world->time, machine, machine, world->true_ns + error_ns);
    pass(world, 0);
}

static void batch(World *world, uint64_t machine, int64_t error_ns)
{
    fleet_time_add_batch(&world->time, machine, world->true_ns + error_ns);
    pass(world, 0);
}

#define assert_errors(world, now_error_ns, confirmed_error_ns)                                     \
    do {                                                                                           \
        g_assert_cmpint(fleet_time_now_ns(&(world).time) - (world).true_ns, ==, now_error_ns);     \
        g_assert_cmpint(fleet_time_confirmed_ns(&(world).time) - (world).true_ns, ==,              \
                        confirmed_error_ns);                                                       \
    } while (0)

static const int64_t errors_ns[] = {YEAR_NS, MONTH_NS, NS_PER_HOUR, -NS_PER_HOUR, -YEAR_NS};

static void one_host_outlasts_a_step_of_the_aggregator(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(errors_ns); i++) {
        World world = start_new(0, NS_PER_HOUR);
        hello(&world, MACHINE_A, 0);
        set_own_clock(&world, errors_ns[i]);
        for (int minutes = 0; minutes < 120; minutes += 5) {
            pass(&world, 5 * NS_PER_MINUTE);
            hello(&world, MACHINE_A, 0);
            assert_errors(world, 0, 0);
        }
    }
}

static void one_wrong_host_changes_nothing(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(errors_ns); i++) {
        World world = start_new(0, NS_PER_HOUR);
        for (uint64_t boot_id = 100; boot_id < 103; boot_id++) { // it reboots
            fleet_time_add_reading(&world.time, boot_id, MACHINE_A, world.true_ns + errors_ns[i]);
            batch(&world, boot_id, errors_ns[i]);
            assert_errors(world, 0, 0);
        }
    }
}

static void either_right_clock_wins_after_a_reboot(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(errors_ns); i++) {
        World world = start_after(NS_PER_MINUTE, errors_ns[i]);
        g_assert_cmpint(fleet_time_confirmed_ns(&world.time), <=, world.true_ns);
        g_assert_true(fleet_time_is_doubtful(&world.time));
        hello(&world, MACHINE_A, 0);
        assert_errors(world, 0, errors_ns[i] > 0 ? 0 : -NS_PER_MINUTE);

        world = start_after(NS_PER_MINUTE, 0);
        hello(&world, MACHINE_A, errors_ns[i]);
        assert_errors(world, 0, errors_ns[i] > 0 ? 0 : -NS_PER_MINUTE);
    }
}

static void a_month_off_is_confirmed_only_by_another_machine(void)
{
    World world = start_after(MONTH_NS, 0);

    hello(&world, OWN_MACHINE, 0);
    batch(&world, OWN_MACHINE, 0);
    batch(&world, 0, 0);
    assert_errors(world, 0, -MONTH_NS);
    hello(&world, MACHINE_A, 0);
    assert_errors(world, 0, 0);
    g_assert_false(fleet_time_is_doubtful(&world.time));
}

static void a_single_machine_makes_up_a_gap_at_twice_the_speed(void)
{
    World world = start_after(MONTH_NS, 0);

    pass(&world, NS_PER_DAY);
    assert_errors(world, 0, NS_PER_DAY - MONTH_NS);
    pass(&world, 2 * MONTH_NS);
    assert_errors(world, 0, 0);
}

static void a_late_host_still_overrules_a_wrong_start(void)
{
    World world = start_after(NS_PER_MINUTE, YEAR_NS);

    pass(&world, NS_PER_HOUR);
    hello(&world, MACHINE_A, 0);
    assert_errors(world, 0, 0);
}

static void a_single_machine_follows_a_step_late_and_returns_at_once(void)
{
    World world = start_new(0, NS_PER_HOUR);

    set_own_clock(&world, MONTH_NS);
    hello(&world, OWN_MACHINE, MONTH_NS);
    pass(&world, 9 * NS_PER_MINUTE);
    assert_errors(world, 0, 0);
    pass(&world, NS_PER_MINUTE);
    assert_errors(world, MONTH_NS, 0);
    set_own_clock(&world, 0);
    assert_errors(world, 0, 0);
}

static void the_first_setting_after_booting_is_followed_at_once(void)
{
    World world = start_new(-NS_PER_DAY, NS_PER_MINUTE);

    set_own_clock(&world, 0);
    assert_errors(world, 0, -NS_PER_DAY);

    world = start_after(NS_PER_DAY, -YEAR_NS);
    assert_errors(world, -NS_PER_DAY, -NS_PER_DAY);
    set_own_clock(&world, 0);
    assert_errors(world, 0, -NS_PER_DAY);
}

static void two_hosts_overrule_a_new_aggregator(void)
{
    World world = start_new(YEAR_NS, NS_PER_HOUR);

    hello(&world, MACHINE_A, 0);
    hello(&world, MACHINE_B, 0);
    assert_errors(world, 0, 0);
}

static void hosts_alone_expire_nothing(void)
{
    World world = start_new(0, NS_PER_HOUR);

    hello(&world, MACHINE_A, YEAR_NS);
    hello(&world, MACHINE_B, YEAR_NS);
    assert_errors(world, YEAR_NS, 0);
    hello(&world, MACHINE_C, 0);
    assert_errors(world, 0, 0);
}

// Such agents send no time in their hello.
static void batches_alone_confirm_and_contradict(void)
{
    World world = start_after(MONTH_NS, 0);
    batch(&world, MACHINE_A, -2 * MONTH_NS);
    assert_errors(world, 0, -MONTH_NS);
    batch(&world, MACHINE_A, 0);
    assert_errors(world, 0, 0);

    for (size_t i = 0; i < G_N_ELEMENTS(errors_ns); i++) {
        World running = start_new(0, NS_PER_HOUR);
        World rebooted = start_after(NS_PER_MINUTE, errors_ns[i]);
        set_own_clock(&running, errors_ns[i]);
        for (int minutes = 0; minutes < 30; minutes++) {
            batch(&running, MACHINE_A, 0);
            batch(&rebooted, MACHINE_A, 0);
            pass(&running, NS_PER_MINUTE);
            pass(&rebooted, NS_PER_MINUTE);
        }
        assert_errors(running, 0, 0);
        assert_errors(rebooted, 0, errors_ns[i] > 0 ? 0 : -NS_PER_MINUTE);
        g_assert_true(fleet_time_is_doubtful(&rebooted.time));
    }
}

static void two_wrong_hosts_do_not_outvote_those_that_only_send_batches(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(errors_ns); i++) {
        World world = start_new(0, NS_PER_HOUR);
        for (uint64_t machine = 100; machine < 103; machine++) {
            batch(&world, machine, -2 * NS_PER_SECOND);
        }
        hello(&world, MACHINE_A, errors_ns[i]);
        hello(&world, MACHINE_B, errors_ns[i]);
        assert_errors(world, 0, 0);
    }
    World world = start_new(0, NS_PER_HOUR);
    batch(&world, MACHINE_C, -NS_PER_MINUTE);
    hello(&world, MACHINE_A, -YEAR_NS);
    hello(&world, MACHINE_B, -YEAR_NS);
    assert_errors(world, 0, 0);
}

static void a_backlog_is_not_taken_for_the_present(void)
{
    World world = start_after(3 * NS_PER_HOUR, 0);

    for (int64_t age_ns = 3 * NS_PER_HOUR; age_ns > 0; age_ns -= 10 * NS_PER_SECOND) {
        batch(&world, MACHINE_A, -age_ns);
        pass(&world, NS_PER_SECOND);
        g_assert_cmpint(fleet_time_now_ns(&world.time), ==, world.true_ns);
    }
    assert_errors(world, 0, 0);
}

static void a_single_clock_that_is_set_back_ends_in_no_doubt(void)
{
    World world = start_new(NS_PER_MINUTE, NS_PER_HOUR);

    set_own_clock(&world, 0);
    pass(&world, 10 * NS_PER_MINUTE);
    assert_errors(world, 0, 0);
    g_assert_false(fleet_time_is_doubtful(&world.time));
}

static void data_from_the_future_only_decides_a_tie(void)
{
    World world = start_new(0, NS_PER_HOUR);
    fleet_time_note_stored(&world.time, world.true_ns + YEAR_NS);
    pass(&world, 0);
    assert_errors(world, 0, 0);
    hello(&world, MACHINE_A, 0);
    assert_errors(world, 0, 0);
    g_assert_false(fleet_time_is_doubtful(&world.time));

    world = start_new(-YEAR_NS, NS_PER_HOUR);
    fleet_time_note_stored(&world.time, world.true_ns - NS_PER_MINUTE);
    g_assert_true(fleet_time_is_doubtful(&world.time));
    hello(&world, MACHINE_A, 0);
    assert_errors(world, 0, -YEAR_NS);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        GTestFunc run;
    } tests[] = {
        {"/fleet-time/a-step-of-the-aggregator", one_host_outlasts_a_step_of_the_aggregator},
        {"/fleet-time/one-wrong-host", one_wrong_host_changes_nothing},
        {"/fleet-time/after-a-reboot", either_right_clock_wins_after_a_reboot},
        {"/fleet-time/a-month-off", a_month_off_is_confirmed_only_by_another_machine},
        {"/fleet-time/a-gap-on-one-machine", a_single_machine_makes_up_a_gap_at_twice_the_speed},
        {"/fleet-time/a-late-host", a_late_host_still_overrules_a_wrong_start},
        {"/fleet-time/a-step-on-one-machine",
         a_single_machine_follows_a_step_late_and_returns_at_once},
        {"/fleet-time/a-step-after-booting", the_first_setting_after_booting_is_followed_at_once},
        {"/fleet-time/two-hosts-overrule", two_hosts_overrule_a_new_aggregator},
        {"/fleet-time/hosts-alone-expire-nothing", hosts_alone_expire_nothing},
        {"/fleet-time/batches-alone", batches_alone_confirm_and_contradict},
        {"/fleet-time/batches-vote", two_wrong_hosts_do_not_outvote_those_that_only_send_batches},
        {"/fleet-time/a-backlog", a_backlog_is_not_taken_for_the_present},
        {"/fleet-time/set-back", a_single_clock_that_is_set_back_ends_in_no_doubt},
        {"/fleet-time/data-from-the-future", data_from_the_future_only_decides_a_tie},
    };

    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        g_test_add_func(tests[i].name, tests[i].run);
    }
    return g_test_run();
}
