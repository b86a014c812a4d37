// No sender may push the others' history out of a store with a size limit, and an honest fleet
// never has to wait. The store is real, and the time is made up.
#include "aggregator/ingest/fair_share.h"
#include "base/error.h"
#include "tests/support/store_fixture.h"

// Every host sends once in each step.
#define STEP_SECONDS INT64_C(600)

enum {
    STEPS_PER_HOUR = 6
};

typedef struct {
    char *state;
    Retention retention;
    Store *store;
    FairShare *share;
    Arena *arena;
    int64_t second; // after noon
    uint64_t quiet_samples;
    uint64_t refusals;
} World;

static void start(World *world)
{
    g_autofree char *path = g_build_filename(world->state, "fleet.db", NULL);

    world->store = store_open(path, STORE_FLEET, NULL);
    store_set_retention(world->store, &world->retention);
    world->share = fair_share_open(world->state, &world->retention);
}

static void stop(World *world)
{
    fair_share_close(world->share);
    store_close(world->store);
}

static void set_up(World *world, const void *data)
{
    *world = (World){fixture_path(""), RETENTION_DEFAULT, .arena = arena_new()};
    world->retention.size_max = RETENTION_SIZE_MIN;
    start(world);
}

static void tear_down(World *world, const void *data)
{
    stop(world);
    arena_free(world->arena);
    g_free(world->state);
}

// About 6 bytes a sample, which expire with the batch tier.
static void add_random_sites(BatchBuilder *builder, int count)
{
    SampleKey key = {
        .series = batch_add_series(builder, "cpu-clock", "ns", 0),
        .task = batch_add_task(builder, &(TaskInfo){1, 1, "app"}),
        .stack = batch_add_stack(builder, 0,
                                 batch_add_function(builder, &(FunctionInfo){0, "app", NULL, "f"})),
    };

    for (int i = 0; i < count; i++) {
        key.site = batch_add_site(builder, (uint64_t)i, NULL, 0);
        uint64_t noise = (uint64_t)g_test_rand_int() << 32 | (uint32_t)g_test_rand_int();
        batch_add_samples(builder, key, 1, noise >> 20);
    }
}

// About 4 KB a sample, which stay for a year.
static void add_random_names(BatchBuilder *builder, int count)
{
    uint32_t series = batch_add_series(builder, "cpu-clock", "ns", 0);

    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("%02000u", g_test_rand_int());
        fixture_samples(builder, series, name, 1, 1);
    }
}

typedef struct {
    void (*add)(BatchBuilder *builder, int count);
    int count;
} Load;

static const Load idle = {add_random_sites, 1};
static const Load busy = {add_random_sites, 8000};
static const Load many_names = {add_random_names, 30};

// Returns whether the batch was stored.
static bool send_batch(World *world, const char *key, const char *host, Load load)
{
    g_autoptr(BatchBuilder) builder = fixture_batch(host, world->second);
    g_autoptr(GError) error = NULL;
    BatchSender sender = {g_str_hash(key), key, host, g_str_equal(key, "operator")};
    int64_t now_ns = FIXTURE_NOON_NS + (world->second + 10) * NS_PER_SECOND;

    load.add(builder, load.count);
    if (!fair_share_add(world->share, world->store, sender, batch_builder_finish(builder), now_ns,
                        &error)) {
        fixture_assert_error(error, ERROR_DENIED, "the * must wait\nhint: *--max-size*");
        world->refusals++;
        return false;
    }
    g_assert_true(store_commit(world->store, NULL));
    fixture_do_jobs(world->store, &world->retention, now_ns, SIZE_MAX);
    return true;
}

static void begin_step(World *world)
{
    world->second += STEP_SECONDS;
    g_assert_true(send_batch(world, "a", "quiet", idle));
    world->quiet_samples++;
}

static uint64_t samples_of(World *world, const char *words)
{
    return fixture_reply(world->store, world->arena, PFLEET__VIEW__ROWS, words)
        ->profiles[0]
        ->total->samples;
}

typedef struct {
    const char *name;
    const char *key;
    bool invents_hosts;
    const Load *load;
} Flood;

// The flood goes on for twelve hours, as fast as it is let in, and outlasts several restarts.
static void a_flood_costs_the_others_nothing(World *world, const void *data)
{
    const Flood *flood = data;
    int sent = 0;

    for (int step = 0; step < 6 * STEPS_PER_HOUR; step++) {
        begin_step(world);
    }
    for (int step = 0; step < 12 * STEPS_PER_HOUR; step++) {
        begin_step(world);
        while (send_batch(world, flood->key,
                          short_printf("loud%d", flood->invents_hosts ? sent++ : 0).text,
                          *flood->load)) {
            g_assert_cmpuint(samples_of(world, "key=pid host=quiet"), ==, world->quiet_samples);
        }
        if (step % (2 * STEPS_PER_HOUR) == 0) {
            stop(world);
            start(world);
        }
    }
    g_assert_cmpuint(samples_of(world, "key=pid host=quiet"), ==, world->quiet_samples);
}

// The key's other host has sent at an ordinary rate all along.
static void a_flood_holds_up_no_other_host_of_its_key(World *world, const void *data)
{
    for (int step = 0; step < STEPS_PER_HOUR; step++) {
        begin_step(world);
        g_assert_true(send_batch(world, "b", "steady", idle));
    }
    for (int i = 0; send_batch(world, "b", short_printf("loud%d", i).text, many_names); i++) {
        g_assert_cmpint(i, <, 100);
    }
    g_assert_true(send_batch(world, "b", "steady", idle));
}

static void an_operator_never_waits(World *world, const void *data)
{
    begin_step(world);
    for (int i = 0; i < 60; i++) {
        g_assert_true(send_batch(world, "operator", "imported", many_names));
    }
}

// Returns the samples that were stored.
static uint64_t send_as_fleet(World *world, const char *key, int hosts)
{
    uint64_t samples = 0;

    for (int i = 0; i < hosts; i++) {
        samples += send_batch(world, key, short_printf("web%d", i).text, busy) ? busy.count : 0;
    }
    return samples;
}

// The fleet grows sixfold at once, with the key of the idle host or with its own.
static void a_growing_fleet_loses_no_batch(World *world, const void *key)
{
    uint64_t samples = 0;

    for (int step = 0; step < 5 * STEPS_PER_HOUR; step++) {
        begin_step(world);
        samples += send_as_fleet(world, key, step < STEPS_PER_HOUR ? 2 : 12);
    }
    g_assert_cmpuint(world->refusals, ==, 0);
    g_assert_cmpuint(samples_of(world, "key=sym host=web*"), ==, samples);
    g_assert_cmpuint(samples_of(world, "key=pid host=web*"), <, samples);
    g_assert_cmpuint(samples_of(world, "key=pid host=web0"), ==,
                     samples_of(world, "key=pid host=quiet") * (uint64_t)busy.count);
}

// The fleet turns the store over, but that frees no name. So the flood must not get its part anew.
static void names_count_for_as_long_as_they_stay(World *world, const void *data)
{
    int stored = 0;

    for (int step = 0; step < 8 * STEPS_PER_HOUR; step++) {
        begin_step(world);
        send_as_fleet(world, "a", 12);
        while (step >= 3 * STEPS_PER_HOUR && send_batch(world, "b", "loud", many_names)) {
            g_assert_cmpuint(++stored * 4 * KIB * many_names.count, <, RETENTION_SIZE_MIN / 8);
        }
    }
    g_assert_cmpint(stored, >, 0);
}

// Each of the hosts is as in the growing fleet, but together they fill the store within an hour.
static void no_number_of_hosts_takes_the_reserve(World *world, const void *data)
{
    for (int step = 0; step < 3 * STEPS_PER_HOUR; step++) {
        begin_step(world);
        send_as_fleet(world, "b", MIN(8 * step, 40));
    }
    g_assert_cmpuint(world->refusals, >, 0);
    g_assert_cmpuint(samples_of(world, "key=pid host=quiet"), >=, STEPS_PER_HOUR + 1);
    g_assert_cmpuint(samples_of(world, "key=sym host=quiet"), ==, world->quiet_samples);
}

// The same fleet, beside a sender that sent once. It may wait briefly, which its spools outlast.
static void one_import_does_not_hold_up_the_fleet(World *world, const void *data)
{
    g_assert_true(send_batch(world, "operator", "imported", idle));
    world->second += STEPS_PER_HOUR * STEP_SECONDS;
    for (int step = 0; step < 3 * STEPS_PER_HOUR; step++) {
        world->second += STEP_SECONDS;
        send_as_fleet(world, "b", MIN(8 * step, 40));
    }
    g_assert_cmpuint(world->refusals, ==, 0);
}

static void a_sender_that_is_alone_never_waits(World *world, const void *data)
{
    for (int i = 0; i < 300; i++) {
        world->second += 10;
        g_assert_true(send_batch(world, "a", "only", busy));
    }
    g_assert_cmpuint(samples_of(world, "key=pid"), <, 300 * (uint64_t)busy.count);
}

static void damaged_accounts_start_afresh(World *world, const void *data)
{
    g_autofree char *path = g_build_filename(world->state, "senders", NULL);
    g_autofree char *noise = g_strnfill(1001, '\xff');

    stop(world);
    g_assert_true(g_file_set_contents(path, noise, -1, NULL));
    start(world);
    begin_step(world);
    for (int i = 0; send_batch(world, "b", "loud", many_names); i++) {
        g_assert_cmpint(i, <, 100);
    }
}

static void add_test(const char *name, void (*test)(World *, const void *), const void *data)
{
    g_test_add(short_printf("/share/%s", name).text, World, data, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    static const Flood floods[] = {
        {"a-host-floods-with-samples", "a", false, &busy},
        {"a-key-floods-with-names", "b", false, &many_names},
        {"invented-hosts-flood-with-samples", "b", true, &busy},
        {"invented-hosts-flood-with-names", "b", true, &many_names},
    };

    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(floods); i++) {
        add_test(floods[i].name, a_flood_costs_the_others_nothing, &floods[i]);
    }
    add_test("other-hosts-of-the-key-go-on", a_flood_holds_up_no_other_host_of_its_key, NULL);
    add_test("an-operator-never-waits", an_operator_never_waits, NULL);
    add_test("a-fleet-grows-under-one-key", a_growing_fleet_loses_no_batch, "a");
    add_test("a-fleet-grows-beside-another-key", a_growing_fleet_loses_no_batch, "b");
    add_test("names-count-while-they-stay", names_count_for_as_long_as_they_stay, NULL);
    add_test("the-reserve-stays", no_number_of_hosts_takes_the_reserve, NULL);
    add_test("one-import-holds-up-nobody", one_import_does_not_hold_up_the_fleet, NULL);
    add_test("a-lone-sender-never-waits", a_sender_that_is_alone_never_waits, NULL);
    add_test("damaged-accounts-start-afresh", damaged_accounts_start_afresh, NULL);
    return g_test_run();
}
