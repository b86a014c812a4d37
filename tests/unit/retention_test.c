// What a fleet's store keeps, drops and says as its data ages or its file fills.
#include <sys/stat.h>

#include "base/error.h"
#include "store/sqlite/handle.h"
#include "tests/support/store_fixture.h"

#define ROWS PFLEET__VIEW__ROWS
#define DAY_SECONDS 86400

typedef struct {
    char *path;
    Store *store;
    Arena *arena;
    Retention retention;
} World;

static void set_up(World *world, const void *data)
{
    world->path = fixture_path("fleet.db");
    world->store = store_open(world->path, STORE_FLEET, NULL);
    world->arena = arena_new();
    world->retention = RETENTION_DEFAULT;
}

static void tear_down(World *world, const void *data)
{
    arena_free(world->arena);
    store_close(world->store);
    g_free(world->path);
}

static BatchBuilder *batch_of(const char *host, int64_t second, const char *stack, uint64_t weight)
{
    BatchBuilder *builder = fixture_batch(host, second);

    fixture_series(builder, "cpu-clock", stack, 1, weight);
    return builder;
}

static void add(World *world, const char *host, int64_t second, const char *stack, uint64_t weight)
{
    fixture_store(world->store, batch_of(host, second, stack, weight));
}

static void age_to(World *world, int64_t days)
{
    int64_t now_ns = FIXTURE_NOON_NS + days * NS_PER_DAY + NS_PER_MINUTE;

    fixture_do_jobs(world->store, &world->retention, now_ns, SIZE_MAX);
}

static Pfleet__Reply *ask(World *world, const char *words)
{
    return fixture_reply(world->store, world->arena, ROWS, words);
}

static uint64_t weight_of(World *world, const char *words)
{
    return (uint64_t)wide_value(ask(world, words)->profiles[0]->total->weight);
}

static void assert_refused(World *world, const char *words, const char *message_glob)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(fixture_ask(world->store, world->arena, ROWS, words, &error));
    fixture_assert_error(error, ERROR_NO_DATA, message_glob);
}

static void details_expire_in_turn(World *world, const void *data)
{
    add(world, "web1", 0, "main;a", 1);
    add(world, "web2", 400, "main;b", 10);
    add(world, "db1", 0, "main;c", 100);
    g_assert_cmpuint(weight_of(world, "key=pid since=0 until=10"), ==, 101);

    age_to(world, 2);
    assert_refused(world, "key=pid since=0 until=10",
                   "pid, tid* have expired (tier batch)\nhint: *");
    g_assert_cmpuint(weight_of(world, "focus=main since=5 until=10"), ==, 101);
    age_to(world, 3);
    g_assert_cmpuint(weight_of(world, "focus=main since=5 until=10"), ==, 111);
    g_assert_true(g_pattern_match_simple("the range is widened to * steps of 1h",
                                         ask(world, "since=5 until=10")->notices[0]));
    age_to(world, 15);
    assert_refused(world, "focus=main until=3600", "stacks* have expired (tier 1h)\nhint: *");
    g_assert_cmpuint(weight_of(world, "key=dso key=sym children=1 host=web2"), ==, 10);
    age_to(world, 31);
    assert_refused(world, "key=sym host=web2",
                   "which host * (tier summary)\nhint: *--label service*");
    g_assert_cmpuint(weight_of(world, "key=sym host=web*"), ==, 11);
    g_assert_cmpuint(weight_of(world, "key=host host=web2"), ==, 10);
    age_to(world, 366);
    assert_refused(world, "", "there is no data yet\nhint: *");
}

// The range is cut to the second day, in which web1 has nothing and nobody runs "old".
static void an_empty_answer_tells_of_expiry(World *world, const void *data)
{
    static const char *const cases[][2] = {
        {"key=pid until=100000", "no data from *"},
        {"key=pid host=web1", "no data from *"},
        {"key=pid host=wbe1", "no host matches 'wbe1' *"},
        {"key=pid sym=old", "no sym matches 'old' *"},
        {"key=pid event=cycles", "*'cycles'*"},
    };
    BatchBuilder *builder = batch_of("web1", 0, "old", 1);

    fixture_series(builder, "cycles", "old", 1, 1);
    fixture_store(world->store, builder);
    add(world, "web2", 150000, "new", 10);
    age_to(world, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *glob = g_strconcat(
            cases[i][1], "\nhint: pid, * have expired (tier batch), * leave those keys out", NULL);
        assert_refused(world, cases[i][0], glob);
    }
    assert_refused(world, "since=-100 until=-50",
                   "no data from *; there is data from *\nhint: choose another range *");
}

static int64_t count_names(World *world, const char *text)
{
    return SQL_NUMBER(file_store(world->store)->sql,
                      "SELECT (SELECT count(*) FROM names WHERE text = ?1) + "
                      "(SELECT count(*) FROM functions WHERE sym = ?1)",
                      sql_text(text));
}

static void add_build(World *world, int64_t day, const char *function, const char *build_id)
{
    BatchBuilder *builder = fixture_batch("web1", day * DAY_SECONDS);
    uint32_t leaf = batch_add_function(builder, &(FunctionInfo){0, "app", build_id, function});
    SampleKey key = {
        .series = batch_add_series(builder, "cpu-clock", "ns", 0),
        .task = batch_add_task(builder, &(TaskInfo){1, 1, "app", "app", build_id, "/a.service"}),
        .stack = batch_add_stack(builder, 0, leaf),
    };

    batch_add_samples(builder, key, 1, 1);
    fixture_store(world->store, builder);
}

static void unused_names_expire(World *world, const void *data)
{
    add_build(world, 0, "gone", "aa");
    add_build(world, 0, "stays", "bb");
    add_build(world, 10, "stays", "bb");
    age_to(world, 15);
    g_assert_cmpint(count_names(world, "aa"), ==, 0);
    g_assert_cmpint(count_names(world, "gone"), ==, 1);
    g_assert_cmpuint(weight_of(world, "build_id=bb unit=a.service"), ==, 1);

    add_build(world, 300, "stays", "aa");
    age_to(world, 367);
    g_assert_cmpint(count_names(world, "gone"), ==, 0);
    g_assert_cmpuint(weight_of(world, "sym=stays"), ==, 2);
}

static void add_with_lines(World *world, int64_t second)
{
    BatchBuilder *builder = fixture_batch("web1", second);
    uint32_t function = batch_add_function(builder, &(FunctionInfo){.dso = "app", .name = "f"});
    uint32_t call_site = batch_add_site(builder, 0x10, "app.c", 1);
    SampleKey key = {
        .series = batch_add_series(builder, "cpu-clock", "ns", 0),
        .stack =
            batch_add_call(builder, batch_add_stack(builder, 0, function), call_site, function),
        .site = batch_add_site(builder, 0x20, "app.c", 2),
    };

    batch_add_samples(builder, key, 1, 1);
    fixture_store(world->store, builder);
}

static int64_t count_trees_with_lines(World *world)
{
    return SQL_NUMBER(file_store(world->store)->sql,
                      "SELECT count(DISTINCT tree) FROM chunks WHERE part >= 2");
}

// The cutoff of batches comes to lie between the two that share the second tree.
static void lines_go_with_the_last_batch_of_their_hour(World *world, const void *data)
{
    add_with_lines(world, 0);
    add_with_lines(world, DAY_SECONDS);
    add_with_lines(world, DAY_SECONDS + 1800);
    world->retention.life_ns[TIER_BATCH] = NS_PER_DAY - 10 * NS_PER_MINUTE;
    age_to(world, 2);
    g_assert_cmpint(count_trees_with_lines(world), ==, 1);
    g_assert_cmpuint(weight_of(world, "key=srcline srcline=app.c:2"), ==, 1);

    add_with_lines(world, 10);
    age_to(world, 3);
    g_assert_cmpint(count_trees_with_lines(world), ==, 0);
    g_assert_cmpuint(weight_of(world, "focus=f"), ==, 4);
}

static void a_repeat_is_known_after_its_batch_has_gone(World *world, const void *data)
{
    g_autoptr(BatchBuilder) builder = batch_of("web1", 0, "main", 1);
    const Pfleet__Batch *batch = batch_builder_finish(builder);
    g_autoptr(GError) error = NULL;

    g_assert_true(store_add(world->store, batch, NULL));
    age_to(world, 20);
    g_assert_true(store_add(world->store, batch, NULL));
    add(world, "web1", 10, "main", 10);
    age_to(world, 40);
    g_assert_false(store_add(world->store, batch, &error));
    fixture_assert_error(error, ERROR_INVALID, "*too long ago*\nhint: *");
    g_assert_cmpuint(weight_of(world, "key=sym"), ==, 11);
}

static void a_clock_far_ahead_does_not_hide_later_data(World *world, const void *data)
{
    add(world, "web1", 0, "main", 1);
    age_to(world, 4000);
    add(world, "web1", DAY_SECONDS, "main", 10);
    g_assert_cmpuint(weight_of(world, "key=pid"), ==, 10);
}

static void deleting_from_the_year_leaves_group_totals(World *world, const void *data)
{
    Pfleet__Delete request = PFLEET__DELETE__INIT;

    add(world, "web1", 0, "main", 1);
    add(world, "web2", 0, "main", 10);
    add(world, "db1", 0, "main", 100);
    age_to(world, 40);
    g_assert_cmpuint(ask(world, "key=sym until=43200")->n_notices, ==, 0);
    request.globs = (char *[]){"web1", "db1"};
    request.n_globs = 2;
    request.confirmed = true;
    const Pfleet__Deleted *deleted = store_delete(world->store, &request, NULL, world->arena, NULL);

    g_assert_true(g_str_has_prefix(deleted->notices[0], "group totals stay"));
    g_assert_cmpuint(weight_of(world, "key=host"), ==, 10);
    g_assert_cmpuint(weight_of(world, "key=sym"), ==, 11);
    g_assert_nonnull(strstr(ask(world, "key=sym until=43200")->notices[0], "deleted hosts"));
    g_assert_cmpuint(ask(world, "key=host until=43200")->n_notices, ==, 0);
    assert_refused(world, "key=host key=sym until=43200", "which host of a group *");
}

// The damaged period is the oldest, and so always the first in line.
static void damage_holds_up_only_its_own_period(World *world, const void *data)
{
    g_autoptr(MaintenanceJob) job = NULL;
    int64_t now_ns = FIXTURE_NOON_NS + 3 * NS_PER_DAY;

    add(world, "web1", 0, "main", 1);
    SQL_RUN(file_store(world->store)->sql, "UPDATE blobs SET data = substr(data, 1, 20)");
    add(world, "web1", DAY_SECONDS, "main", 10);
    add(world, "db1", 0, "main", 100);
    g_assert_cmpuint(fixture_do_jobs(world->store, &world->retention, now_ns, 100), <, 100);
    g_assert_cmpint(
        SQL_NUMBER(file_store(world->store)->sql, "SELECT count(*) FROM windows WHERE level = 0"),
        ==, 1);
    g_assert_cmpuint(weight_of(world, "key=sym since=43200"), ==, 10);

    now_ns += 11 * NS_PER_MINUTE;
    g_assert_true(store_prepare_job(world->store, &world->retention, now_ns, &job, NULL));
    g_assert_true(g_pattern_match_simple("* 2026-12-2* to *'host=web': * damaged *"
                                         "\nhint: *pfleet delete*",
                                         maintenance_job_message(job)));
}

static int64_t file_bytes(const World *world)
{
    g_autofree char *log = g_strconcat(world->path, "-wal", NULL);
    struct stat files[2] = {0};

    stat(world->path, &files[0]);
    stat(log, &files[1]);
    return files[0].st_size + files[1].st_size;
}

// About 100 KB in the store, of stacks that never recur.
static BatchBuilder *bulky_batch(int64_t second)
{
    BatchBuilder *builder = fixture_batch("web1", second);
    SampleKey key = {.series = batch_add_series(builder, "cpu-clock", "ns", 0)};

    for (int i = 0; i < 200; i++) {
        batch_add_function(builder, &(FunctionInfo){0, "app", "aa", short_printf("f%d", i).text});
    }
    for (int i = 0; i < 8000; i++) {
        key.stack = batch_add_stack(builder, i % 20 != 0 ? key.stack : 0,
                                    (uint32_t)g_test_rand_int_range(1, 201));
        batch_add_samples(builder, key, 1, g_test_rand_int());
    }
    return builder;
}

static void add_within_limit(World *world, int64_t second)
{
    g_autoptr(BatchBuilder) builder = bulky_batch(second);
    const Pfleet__Batch *batch = batch_builder_finish(builder);
    int64_t now_ns = batch->start_ns + NS_PER_MINUTE + 1;
    bool is_stored = false;

    do {
        is_stored =
            is_stored || (store_add(world->store, batch, NULL) && store_commit(world->store, NULL));
        g_assert_cmpint(file_bytes(world), <=, (int64_t)world->retention.size_max);
    } while (fixture_do_jobs(world->store, &world->retention, now_ns, 1) > 0);
    g_assert_true(is_stored);
}

static void the_finest_goes_first_to_stay_in_size(World *world, const void *data)
{
    enum {
        BATCHES = 360
    };

    world->retention.size_max = RETENTION_SIZE_MIN;
    store_set_retention(world->store, &world->retention);
    for (int i = 0; i < BATCHES; i++) {
        add_within_limit(world, INT64_C(400) * i);
    }
    g_assert_cmpuint(ask(world, "key=sym")->profiles[0]->total->samples, ==,
                     (uint64_t)BATCHES * 8000);
    g_assert_cmpuint(ask(world, "key=pid")->profiles[0]->total->samples, <,
                     (uint64_t)BATCHES * 8000 / 4);
}

// An hour's roll-up is far larger than the room that is left when it is first needed.
static void a_dense_hour_does_not_jam_the_store(World *world, const void *data)
{
    world->retention.size_max = RETENTION_SIZE_MIN;
    store_set_retention(world->store, &world->retention);
    for (int i = 0; i < 240; i++) {
        add_within_limit(world, INT64_C(10) * i);
    }
    g_assert_cmpuint(ask(world, "key=sym")->profiles[0]->total->samples, ==, (uint64_t)240 * 8000);
}

static void a_store_full_of_today_refuses_and_loses_nothing(World *world, const void *data)
{
    g_autoptr(GError) error = NULL;
    uint64_t stored = 0;

    world->retention.size_max = RETENTION_SIZE_MIN;
    store_set_retention(world->store, &world->retention);
    for (bool has_room = true; has_room; stored += has_room ? 500 : 0) {
        g_autoptr(BatchBuilder) builder = fixture_batch("web1", 0);
        uint32_t series = batch_add_series(builder, "cpu-clock", "ns", 0);
        for (int i = 0; i < 500; i++) {
            g_autofree char *name = g_strdup_printf("%0200" G_GUINT64_FORMAT, stored + i);
            fixture_samples(builder, series, name, 1, 1);
        }
        age_to(world, 0);
        has_room = store_add(world->store, batch_builder_finish(builder), &error);
    }
    fixture_assert_error(error, ERROR_FAILED, "*at its limit*\nhint: *--max-size*");
    g_assert_cmpuint(weight_of(world, "key=sym"), ==, stored);
}

static void a_lowered_limit_shrinks_the_file(World *world, const void *data)
{
    for (int i = 0; i < 240; i++) {
        fixture_store(world->store, bulky_batch(i));
    }
    world->retention.size_max = RETENTION_SIZE_MIN;
    g_assert_cmpint(file_bytes(world), >, 3 * RETENTION_SIZE_MIN / 2);
    store_set_retention(world->store, &world->retention);
    age_to(world, 0);
    g_assert_cmpint(file_bytes(world), <=, RETENTION_SIZE_MIN);
    g_assert_cmpuint(ask(world, "key=sym")->profiles[0]->total->samples, ==, (uint64_t)240 * 8000);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(World *world, const void *data);
    } tests[] = {
        {"/retention/details-expire-in-turn", details_expire_in_turn},
        {"/retention/an-empty-answer-tells-of-expiry", an_empty_answer_tells_of_expiry},
        {"/retention/unused-names-expire", unused_names_expire},
        {"/retention/lines-go-with-batches", lines_go_with_the_last_batch_of_their_hour},
        {"/retention/a-repeat-is-known-after-its-batch",
         a_repeat_is_known_after_its_batch_has_gone},
        {"/retention/a-clock-far-ahead-hides-nothing", a_clock_far_ahead_does_not_hide_later_data},
        {"/retention/deleting-leaves-group-totals", deleting_from_the_year_leaves_group_totals},
        {"/retention/damage-holds-up-only-its-period", damage_holds_up_only_its_own_period},
        {"/retention/the-finest-goes-first", the_finest_goes_first_to_stay_in_size},
        {"/retention/a-dense-hour-does-not-jam", a_dense_hour_does_not_jam_the_store},
        {"/retention/full-of-today-loses-nothing", a_store_full_of_today_refuses_and_loses_nothing},
        {"/retention/a-lowered-limit-shrinks-the-file", a_lowered_limit_shrinks_the_file},
    };

    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        g_test_add(tests[i].name, World, NULL, set_up, tests[i].run, tear_down);
    }
    return g_test_run();
}
