// How a store keeps captures: apart, in full detail, and until they expire or are deleted.
#include "base/error.h"
#include "model/batch_check.h"
#include "store/replay.h"
#include "store/sqlite/handle.h"
#include "tests/support/any_store.h"
#include "tests/support/store_fixture.h"

#define ROWS PFLEET__VIEW__ROWS

typedef struct {
    Store *store;
    Arena *arena;
    Retention retention;
} World;

static void add(World *world, char *capture, const char *host, int64_t second, uint64_t weight)
{
    g_autoptr(BatchBuilder) builder = fixture_batch(host, second);

    fixture_series(builder, "cpu-clock", "main;f", 1, weight);
    Pfleet__Batch *batch = batch_builder_finish(builder);
    batch->capture = capture;
    batch->interval_ns = 10 * NS_PER_SECOND;
    g_assert_true(batch_check(batch, NULL));
    for (int copy = 0; copy < 2; copy++) {
        g_assert_true(store_add(world->store, batch, NULL) && store_commit(world->store, NULL));
    }
}

static void set_up(World *world, const void *data)
{
    g_autofree char *path = fixture_path("fleet.db");

    *world = (World){any_store_open(path, STORE_FLEET), arena_new(), RETENTION_DEFAULT};
    add(world, "", "web1", 0, 1);
    add(world, "", "web2", 0, 2);
    add(world, "first", "web1", 0, 10);
    add(world, "first", "db1", 0, 20);
    add(world, "first", "db1", 100, 40);
    add(world, "second", "web1", 50, 100);
}

static void tear_down(World *world, const void *data)
{
    arena_free(world->arena);
    store_close(world->store);
}

static uint64_t weight_of(World *world, const char *words)
{
    Pfleet__Reply *reply = fixture_reply(world->store, world->arena, ROWS, words);

    return (uint64_t)wide_value(reply->profiles[0]->total->weight);
}

static void assert_no_data(World *world, Pfleet__View view, const char *words, const char *glob)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(fixture_ask(world->store, world->arena, view, words, &error));
    fixture_assert_error(error, ERROR_NO_DATA, glob);
}

static void age_to(World *world, int64_t days)
{
    fixture_do_jobs(world->store, &world->retention, FIXTURE_NOON_NS + days * NS_PER_DAY, SIZE_MAX);
}

static int64_t rows_of_captures(World *world)
{
    if (any_store_is_clickhouse()) {
        return clickhouse_number(world->store, "SELECT count() FROM windows@ WHERE level = 4");
    }
    return SQL_NUMBER(file_store(world->store)->sql,
                      "SELECT (SELECT count(*) FROM captures) + "
                      "(SELECT count(*) FROM trees WHERE capture != 0) + "
                      "(SELECT count(*) FROM windows WHERE level = 4)");
}

static void each_is_apart(World *world, const void *data)
{
    g_assert_cmpuint(weight_of(world, "key=sym"), ==, 3);
    g_assert_cmpuint(weight_of(world, "key=sym capture=first"), ==, 70);
    g_assert_cmpuint(weight_of(world, "key=sym capture=first host=db1 since=50"), ==, 40);
    g_assert_cmpuint(weight_of(world, "key=sym capture=second"), ==, 100);

    Pfleet__Reply *reply = fixture_reply(world->store, world->arena, ROWS, "key=sym capture=first");
    g_assert_cmpuint(reply->n_hosts, ==, 2);
    g_assert_cmpuint(reply->n_missing_hosts, ==, 0);
    g_assert_cmpint(reply->until_ns - reply->since_ns, ==, 110 * NS_PER_SECOND);
    assert_no_data(world, ROWS, "key=sym host=db1", "no host matches 'db1'*");
    assert_no_data(world, ROWS, "key=sym capture=frist", "there is no capture*'first'*");
}

static void they_are_listed_newest_first(World *world, const void *data)
{
    Pfleet__View view = PFLEET__VIEW__CAPTURES;
    Pfleet__Reply *reply = fixture_reply(world->store, world->arena, view, "top=5");

    g_assert_cmpuint(reply->n_captures, ==, 2);
    g_assert_cmpstr(reply->captures[0]->name, ==, "second");
    g_assert_cmpuint(reply->captures[1]->samples, ==, 3);
    g_assert_cmpuint(reply->captures[1]->n_hosts, ==, 2);
    reply = fixture_reply(world->store, world->arena, view, "host=db* top=1");
    g_assert_cmpuint(reply->n_captures, ==, 1);
    g_assert_cmpuint(reply->captures[0]->samples, ==, 2);
    assert_no_data(world, view, "since=110", "no capture matches*");
}

static void all_detail_lasts_thirty_days(World *world, const void *data)
{
    for (Tier tier = 0; tier < TIER_COUNT; tier++) {
        world->retention.life_ns[tier] = NS_PER_HOUR;
    }
    age_to(world, 29);
    assert_no_data(world, ROWS, "key=sym", "there is no data yet*");
    g_assert_cmpuint(weight_of(world, "key=pid comm=app focus=main host=db1 capture=first"), ==,
                     60);
    age_to(world, 31);
    assert_no_data(world, PFLEET__VIEW__CAPTURES, "top=1", "there are no captures*");
    add(world, "later", "web1", 2 * 86400, 1);
    age_to(world, 33);
    age_to(world, 34);
    g_assert_cmpint(
        any_store_is_clickhouse()
            ? clickhouse_number(world->store, "SELECT count() FROM samples@ WHERE tier = 5")
            : SQL_NUMBER(file_store(world->store)->sql, "SELECT count(*) FROM blobs"),
        ==, 0);
    g_assert_cmpint(rows_of_captures(world), ==, 0);
}

static uint64_t remove_data(World *world, char *glob, char *capture)
{
    Pfleet__Delete request = PFLEET__DELETE__INIT;

    request.globs = &glob;
    request.n_globs = 1;
    request.capture = capture;
    request.confirmed = true;
    Pfleet__Deleted *deleted = store_delete(world->store, &request, NULL, world->arena, NULL);
    g_assert_true(deleted != NULL && store_commit(world->store, NULL));
    return deleted->batches;
}

static void deleting_one_leaves_the_rest(World *world, const void *data)
{
    g_assert_cmpuint(remove_data(world, "*", "third"), ==, 0);
    g_assert_cmpuint(remove_data(world, "*", "first"), ==, 3);
    assert_no_data(world, ROWS, "key=sym capture=first", "there is no capture*");
    g_assert_cmpuint(weight_of(world, "focus=main"), ==, 3);
    g_assert_cmpuint(weight_of(world, "focus=main capture=second"), ==, 100);
    add(world, "first", "web1", 0, 5);
    g_assert_cmpuint(weight_of(world, "focus=main capture=first"), ==, 5);
}

static void deleting_a_host_reaches_them(World *world, const void *data)
{
    g_assert_cmpuint(remove_data(world, "web1", ""), ==, 3);
    g_assert_cmpuint(weight_of(world, "focus=main capture=first"), ==, 60);
    g_assert_cmpuint(remove_data(world, "db1", ""), ==, 2);
    g_assert_cmpint(rows_of_captures(world), ==, 0);
    g_assert_cmpuint(weight_of(world, "focus=main"), ==, 2);
}

static bool store_copy(void *copy, Pfleet__Batch *batch, GError **error)
{
    return store_add(copy, batch, error);
}

static void a_replay_carries_them(World *world, const void *data)
{
    Store *copy = store_open_scratch(NULL);
    int64_t since_ns = 0;

    g_assert_true(store_replay(world->store, &(ReplayOptions){.sink = store_copy, .context = copy},
                               &since_ns, NULL) &&
                  store_commit(copy, NULL));
    store_close(world->store);
    world->store = copy;
    each_is_apart(world, data);
}

static void add_bulky(World *world, int number)
{
    g_autoptr(BatchBuilder) builder = fixture_batch("web1", 1000 + number);
    uint32_t series = batch_add_series(builder, "cpu-clock", "ns", 0);
    uint32_t task = batch_add_task(builder, &(TaskInfo){1, 1, "app"});
    uint32_t function = batch_add_function(builder, &(FunctionInfo){.dso = "app", .name = "f"});
    uint32_t stack = batch_add_stack(builder, 0, function);

    for (int i = 0; i < 20000; i++) {
        uint64_t noise = (uint64_t)g_test_rand_int() << 32 | (uint32_t)g_test_rand_int();
        SampleKey key = {series, task, stack, batch_add_site(builder, noise, NULL, 0)};
        batch_add_samples(builder, key, 1, noise >> 20);
    }
    Pfleet__Batch *batch = batch_builder_finish(builder);
    batch->capture = arena_printf(world->arena, "bulk%d", number);
    g_assert_true(store_add(world->store, batch, NULL) && store_commit(world->store, NULL));
}

static void the_oldest_goes_to_make_room(World *world, const void *data)
{
    world->retention.size_max = RETENTION_SIZE_MIN;
    store_set_retention(world->store, &world->retention);
    for (int i = 0; i < 60; i++) {
        add_bulky(world, i);
        age_to(world, 0);
    }
    assert_no_data(world, ROWS, "key=sym capture=bulk0", "there is no capture*");
    g_assert_cmpuint(weight_of(world, "key=sym capture=bulk50"), >, 0);
    g_assert_cmpuint(weight_of(world, "key=sym"), ==, 3);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(World *world, const void *data);
        bool needs_file;
    } tests[] = {
        {"/captures/each-is-apart", each_is_apart},
        {"/captures/listed-newest-first", they_are_listed_newest_first},
        {"/captures/all-detail-lasts-thirty-days", all_detail_lasts_thirty_days},
        {"/captures/deleting-one-leaves-the-rest", deleting_one_leaves_the_rest},
        {"/captures/deleting-a-host-reaches-them", deleting_a_host_reaches_them},
        {"/captures/a-replay-carries-them", a_replay_carries_them, true},
        {"/captures/the-oldest-goes-to-make-room", the_oldest_goes_to_make_room, true},
    };

    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        if (!tests[i].needs_file || !any_store_is_clickhouse()) {
            g_test_add(tests[i].name, World, NULL, set_up, tests[i].run, tear_down);
        }
    }
    return g_test_run();
}
