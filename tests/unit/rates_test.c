// Cores and other rates: one divisor for a whole answer, the same from every tier and store.
#include "model/batch_check.h"
#include "store/replay.h"
#include "tests/support/any_store.h"
#include "tests/support/store_fixture.h"

#define ROWS PFLEET__VIEW__ROWS
#define COUNTERS PFLEET__VIEW__COUNTERS
#define WHOLE_DAY "since=-43200 until=43200"

typedef struct {
    Store *store;
    Arena *arena;
} World;

// A host that keeps one CPU busy in one function. Times are in seconds after noon.
typedef struct {
    const char *host;
    const char *function;
    int since;
    int until;
    int interval;
} Run;

static void set_up(World *world, const void *unused)
{
    g_autofree char *path = fixture_path("fleet.db");

    *world = (World){any_store_open(path, STORE_FLEET), arena_new()};
}

static void tear_down(World *world, const void *unused)
{
    arena_free(world->arena);
    store_close(world->store);
}

static void add_busy_batch(World *world, const Run *run, int64_t start_ns, uint64_t duration_ns)
{
    g_autoptr(BatchBuilder) builder = batch_builder_new(&(HostMetadata){.name = run->host},
                                                        FIXTURE_NOON_NS + start_ns, duration_ns);

    fixture_series(builder, "cpu-clock", run->function, 1, duration_ns);
    batch_add_counter(builder, "task-clock", "ns")->value = duration_ns;
    g_assert_true(store_add(world->store, batch_builder_finish(builder), NULL));
}

static void add_runs(World *world, const Run *runs)
{
    for (const Run *run = runs; run->host != NULL; run++) {
        for (int second = run->since; second < run->until; second += run->interval) {
            add_busy_batch(world, run, second * NS_PER_SECOND, run->interval * NS_PER_SECOND);
        }
    }
    g_assert_true(store_commit(world->store, NULL));
}

static void age(World *world, int days)
{
    fixture_do_jobs(world->store, &RETENTION_DEFAULT,
                    FIXTURE_NOON_NS + days * NS_PER_DAY + NS_PER_MINUTE, SIZE_MAX);
}

static const Pfleet__Reply *ask(World *world, Pfleet__View view, const char *words)
{
    return fixture_reply(world->store, world->arena, view, words);
}

#define assert_cores(rate, cores) g_assert_cmpfloat_with_epsilon((rate) / 1e9, cores, 1e-9)

// Four hosts make a pool. One of them pauses, within five minutes and so within an hour and a day.
// Some host reports for 200 s: web1 for 80, web2 and web3 for 60 each, and web4 beside web2.
static const Run in_turn[] = {
    {"web1", "old", 0, 40, 10},    {"web2", "new", 40, 100, 10},    {"web4", "new", 50, 70, 10},
    {"web1", "old", 200, 240, 10}, {"web3", "new", 3600, 3660, 10}, {0},
};

static void assert_rows_add_up(World *world)
{
    const Pfleet__Reply *reply = ask(world, ROWS, "key=sym " WHOLE_DAY);
    const Pfleet__Profile *hosts = ask(world, ROWS, "key=host " WHOLE_DAY)->profiles[0];
    const Pfleet__CounterTable *counters = ask(world, COUNTERS, "key=host " WHOLE_DAY)->counters[0];

    g_assert_cmpuint(reply->n_notices, ==, 0);
    assert_cores(reply->profiles[0]->total->rate, 220.0 / 200);
    assert_cores(reply->profiles[0]->rows[0]->self->rate, 140.0 / 200);
    assert_cores(reply->profiles[0]->rows[1]->self->rate, 80.0 / 200);
    assert_cores(hosts->rows[0]->self->rate, 80.0 / 200);
    assert_cores(ask(world, ROWS, "host=web1 " WHOLE_DAY)->profiles[0]->total->rate, 1);
    assert_cores(counters->total->rate, 220.0 / 200);
    g_assert_cmpuint(counters->n_rows, ==, 4);
    for (size_t i = 0; i < counters->n_rows; i++) {
        assert_cores(counters->rows[i]->rate, 1);
    }
}

static void assert_hosts_compare_by_their_own_time(World *world)
{
    Pfleet__Query *query = fixture_query(world->arena, ROWS, "key=sym " WHOLE_DAY);
    const Pfleet__CounterTable *estimates =
        ask(world, COUNTERS, "key=host event=cpu-clock " WHOLE_DAY)->counters[0];

    query->by_host = 1;
    const Pfleet__Profile *profile =
        query_answer(world->store, query, &(QuerySetting){0}, world->arena, NULL)->profiles[0];
    g_assert_cmpuint(profile->shares->n_rate, ==, 4);
    for (size_t i = 0; i < 4; i++) {
        assert_cores(profile->shares->rate[i], 1);
        assert_cores(estimates->rows[i]->rate, 1);
    }
    assert_cores(profile->rows[0]->shares->rate[0], 1);
    assert_cores(profile->rows[0]->self->rate, 3);
    assert_cores(profile->total->rate, 4);
}

static void hosts_in_turn_do_not_add_up_in_any_tier(World *world, const void *unused)
{
    add_runs(world, in_turn);
    assert_rows_add_up(world);
    for (int days = 0; days <= 3; days += 3) {
        age(world, days);
        assert_rows_add_up(world);
        assert_hosts_compare_by_their_own_time(world);
        assert_cores(ask(world, PFLEET__VIEW__STACKS, WHOLE_DAY)->profiles[0]->total->rate, 1.1);

        const Pfleet__Profile *hours =
            ask(world, ROWS, "key=time bucket=3600 " WHOLE_DAY)->profiles[0];
        assert_cores(hours->rows[0]->self->rate, 160.0 / 140);
        assert_cores(hours->rows[1]->self->rate, 1);
    }
    age(world, 40);
    assert_rows_add_up(world);
}

static bool add_replayed(void *store, Pfleet__Batch *batch, GError **error)
{
    return batch_check(batch, error) && store_add(store, batch, error);
}

static void an_import_of_rolled_up_data_keeps_the_times(World *world, const void *unused)
{
    g_autofree char *path = fixture_path("source.db");
    g_autoptr(Store) store = store_open(path, STORE_FLEET, NULL);
    World source = {store, world->arena};
    ReplayOptions options = {.sink = add_replayed, .context = world->store};
    g_autoptr(GError) error = NULL;

    add_runs(&source, in_turn);
    age(&source, 3);
    store_replay(store, &options, &(int64_t){0}, &error);
    g_assert_no_error(error);
    g_assert_true(store_commit(world->store, NULL));
    assert_rows_add_up(world);
    age(world, 3);
    assert_rows_add_up(world);
}

static void a_long_batch_does_not_dilute_other_hosts(World *world, const void *unused)
{
    add_runs(world, (Run[]){{"a", "f", 0, 90, 10}, {"b", "g", 0, 3600, 3600}, {0}});
    const Pfleet__Profile *profile = ask(world, ROWS, "key=host since=0 until=100")->profiles[0];

    g_assert_cmpstr(profile->rows[1]->cells[0], ==, "a");
    assert_cores(profile->rows[1]->self->rate, 90.0 / 160);
}

// The hosts' batches start at different seconds, so together they reach past every bucket's end.
static void staggered_batches_do_not_dilute_a_bucket(World *world, const void *unused)
{
    add_runs(world, (Run[]){{"a", "f", 2, 42, 10}, {"b", "f", 7, 47, 10}, {0}});
    const Pfleet__Profile *profile = ask(world, ROWS, "key=time bucket=10")->profiles[0];

    g_assert_cmpuint(profile->n_rows, ==, 4);
    for (size_t i = 0; i < profile->n_rows; i++) {
        assert_cores(profile->rows[i]->self->rate, 2);
    }
    assert_cores(ask(world, ROWS, "since=10 until=30")->profiles[0]->total->rate, 2);
}

static void a_timeline_keeps_a_long_batch_at_its_height(World *world, const void *unused)
{
    add_runs(world, (Run[]){{"a", "f", 0, 60, 10}, {"b", "f", 0, 60, 60}, {0}});
    const Pfleet__Profile *profile = ask(world, ROWS, "key=host key=time bucket=10")->profiles[0];

    g_assert_cmpuint(profile->n_rows, ==, 7);
    for (size_t i = 0; i < profile->n_rows; i++) {
        assert_cores(profile->rows[i]->self->rate, 1);
    }
}

// An agent that ends a batch 0.4 s late still gives the next one the round start.
static void rounded_starts_change_nothing(World *world, const void *unused)
{
    Run run = {"a", "f"};

    add_busy_batch(world, &run, 0, 10400 * NS_PER_MS);
    add_busy_batch(world, &run, 10 * NS_PER_SECOND, 9600 * NS_PER_MS);
    add_runs(world, (Run[]){{"a", "f", 20, 30, 10}, {0}});
    assert_cores(ask(world, ROWS, "")->profiles[0]->total->rate, 1);
}

static void two_agents_under_one_name_do_not_dilute_the_rest(World *world, const void *unused)
{
    add_runs(world,
             (Run[]){{"a", "f", 0, 20, 10}, {"a", "f", 0, 20, 10}, {"b", "f", 0, 20, 10}, {0}});
    assert_cores(ask(world, ROWS, "")->profiles[0]->total->rate, 3);
}

static void data_without_a_duration_has_no_rate(World *world, const void *unused)
{
    g_autoptr(BatchBuilder) builder =
        batch_builder_new(&(HostMetadata){.name = "folded"}, FIXTURE_NOON_NS, 0);

    fixture_series(builder, "cpu-clock", "f", 1, 1);
    g_assert_true(store_add(world->store, batch_builder_finish(builder), NULL));
    add_runs(world, (Run[]){{"a", "f", 0, 20, 10}, {0}});
    const Pfleet__Reply *reply = ask(world, ROWS, "key=host");

    g_assert_cmpfloat(reply->profiles[0]->total->rate, ==, 0);
    assert_cores(reply->profiles[0]->rows[0]->self->rate, 1);
    g_assert_cmpfloat(reply->profiles[0]->rows[1]->self->rate, ==, 0);
    g_assert_cmpuint(reply->n_notices, ==, 1);
    g_assert_nonnull(strstr(reply->notices[0], "has no duration (on folded)"));
    g_assert_cmpuint(ask(world, ROWS, "host=folded")->n_notices, ==, 0);
    assert_cores(ask(world, COUNTERS, "")->counters[0]->total->rate, 1);
}

#define ADD(function) g_test_add("/rates/" #function, World, NULL, set_up, function, tear_down)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD(hosts_in_turn_do_not_add_up_in_any_tier);
    ADD(an_import_of_rolled_up_data_keeps_the_times);
    ADD(a_long_batch_does_not_dilute_other_hosts);
    ADD(staggered_batches_do_not_dilute_a_bucket);
    ADD(a_timeline_keeps_a_long_batch_at_its_height);
    ADD(rounded_starts_change_nothing);
    ADD(two_agents_under_one_name_do_not_dilute_the_rest);
    ADD(data_without_a_duration_has_no_rate);
    return g_test_run();
}
