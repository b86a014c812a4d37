// What both engines must do alike when data expires, hosts are retired and old batches come. Also
// what a file does on a full disk.
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "store/disk.h"
#include "store/sqlite/handle.h"
#include "tests/support/any_store.h"
#include "tests/support/store_fixture.h"

#define DAY_SECONDS INT64_C(86400)

typedef struct {
    Store *store;
    Arena *arena;
    Retention retention;
} World;

static void set_up(World *world, const void *data)
{
    g_autofree char *path = fixture_path("fleet.db");

    *world = (World){any_store_open(path, STORE_FLEET), arena_new(), RETENTION_DEFAULT};
}

static void tear_down(World *world, const void *data)
{
    arena_free(world->arena);
    store_close(world->store);
}

static bool try_add(World *world, char *capture, int64_t second, GError **error)
{
    g_autoptr(BatchBuilder) builder = fixture_batch("web1", second);

    fixture_series(builder, "cpu-clock", "main;f", 1, 1);
    Pfleet__Batch *batch = batch_builder_finish(builder);
    batch->capture = capture;
    batch->interval_ns = batch->duration_ns;
    return store_add(world->store, batch, error) && store_commit(world->store, error);
}

static void add(World *world, char *capture, int64_t second)
{
    g_assert_true(try_add(world, capture, second, NULL));
}

// ClickHouse removes rows only some minutes after their cutoff has passed them.
static void age_to(World *world, int64_t days)
{
    for (int64_t delay_ns = 0; delay_ns <= 10 * NS_PER_MINUTE; delay_ns += 5 * NS_PER_MINUTE) {
        fixture_do_jobs(world->store, &world->retention,
                        FIXTURE_NOON_NS + days * NS_PER_DAY + delay_ns, SIZE_MAX);
    }
}

static Pfleet__Reply *ask(World *world, const char *words)
{
    return fixture_reply(world->store, world->arena, PFLEET__VIEW__ROWS, words);
}

static void a_young_store_says_nothing_of_expiry(World *world, const void *data)
{
    add(world, "", 0);
    age_to(world, 0);

    const Pfleet__Reply *reply = ask(world, "key=pid since=-864000 until=10");
    g_assert_cmpuint(reply->n_notices, ==, 0);
    g_assert_cmpint(reply->since_ns, ==, FIXTURE_NOON_NS - 10 * NS_PER_DAY);
}

// An import can bring a capture under a name that the store has had before.
static void a_capture_stays_whole_until_its_last_batch_expires(World *world, const void *data)
{
    g_autoptr(GError) error = NULL;

    add(world, "stall", 0);
    add(world, "stall", 20 * DAY_SECONDS);
    age_to(world, 40);
    g_assert_cmpuint(ask(world, "key=sym capture=stall")->profiles[0]->total->samples, ==, 2);
    age_to(world, 51);
    g_assert_null(
        fixture_ask(world->store, world->arena, PFLEET__VIEW__ROWS, "capture=stall", &error));
    fixture_assert_error(error, ERROR_NO_DATA, "there *no capture*");
}

static void assert_refused(World *world, int64_t second, const char *message_glob)
{
    g_autoptr(GError) error = NULL;

    g_assert_false(try_add(world, "", second, &error));
    fixture_assert_error(error, ERROR_INVALID, message_glob);
}

// The oldest batch is behind both cutoffs, and raising --retain summary would not let it in.
static void an_old_batch_is_refused_for_the_right_reason(World *world, const void *data)
{
    world->retention.life_ns[TIER_YEAR] = 50 * NS_PER_DAY;
    add(world, "", 0);
    add(world, "", 25 * DAY_SECONDS);
    add(world, "", 60 * DAY_SECONDS);
    age_to(world, 60);
    assert_refused(world, -10, "*too long ago to be kept\nhint: *");
    assert_refused(world, 20 * DAY_SECONDS, "*too long ago to tell whether it is stored*");
    add(world, "", 35 * DAY_SECONDS);
}

static void retire_all(World *world)
{
    Pfleet__Retire request = PFLEET__RETIRE__INIT;

    request.globs = (char *[]){"*"};
    request.n_globs = 1;
    g_auto(GStrv) hosts = store_retire(world->store, &request, NULL, NULL);
    g_assert_cmpstrv(hosts, ((char *[]){"web1", NULL}));
    g_assert_true(store_commit(world->store, NULL));
}

static bool is_retired(World *world)
{
    return fixture_reply(world->store, world->arena, PFLEET__VIEW__HOSTS, "")->statuses[0]->retired;
}

static void only_a_later_batch_ends_retirement(World *world, const void *data)
{
    add(world, "", 100);
    retire_all(world);
    add(world, "", 0);
    g_assert_true(is_retired(world));
    add(world, "", 200);
    g_assert_false(is_retired(world));
}

static void delete_since(World *world, int64_t second)
{
    Pfleet__Delete request = PFLEET__DELETE__INIT;
    Pfleet__Moment since = PFLEET__MOMENT__INIT;

    since.ns = FIXTURE_NOON_NS + second * NS_PER_SECOND;
    request.globs = (char *[]){"web1"};
    request.n_globs = 1;
    request.since = &since;
    request.confirmed = true;
    g_assert_cmpuint(store_delete(world->store, &request, NULL, world->arena, NULL)->batches, ==,
                     1);
    g_assert_true(store_commit(world->store, NULL));
}

static void retirement_goes_with_a_hosts_last_data(World *world, const void *data)
{
    add(world, "", 0);
    add(world, "", 100);
    retire_all(world);
    delete_since(world, 50);
    g_assert_true(is_retired(world));
    delete_since(world, 0);
    add(world, "", 10);
    g_assert_false(is_retired(world));
}

static int64_t count_rolled_up_windows(World *world)
{
    return SQL_NUMBER(file_store(world->store)->sql,
                      "SELECT count(*) FROM windows WHERE level > 0");
}

// The file system is mounted in a namespace of this process alone.
static void rollups_wait_for_a_full_disk(void)
{
    g_autofree char *disk = fixture_path("");
    g_autofree char *filler = fixture_path("filler");
    World world;

    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("test", disk, "tmpfs", 0, "size=16m") != 0) {
        g_test_skip("needs root, and a mount namespace");
        return;
    }
    set_up(&world, NULL);
    world.retention.size_max = RETENTION_SIZE_MIN;
    store_set_retention(world.store, &world.retention);
    add(&world, "", 0);
    add(&world, "", 400);
    auto_fd fd = open(filler, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    g_assert_cmpint(posix_fallocate(fd, 0, disk_space(disk).free - (int64_t)MIB), ==, 0);

    age_to(&world, 3); // past the life of batches, which must stay while they are the only copy
    g_assert_cmpint(count_rolled_up_windows(&world), ==, 0);
    g_assert_cmpuint(ask(&world, "key=sym")->profiles[0]->total->samples, ==, 2);

    g_assert_cmpint(ftruncate(fd, 0), ==, 0);
    age_to(&world, 3);
    g_assert_cmpint(count_rolled_up_windows(&world), ==, 2); // the hour and the day
    g_assert_cmpuint(ask(&world, "key=sym")->profiles[0]->total->samples, ==, 2);
    tear_down(&world, NULL);
    g_assert_cmpint(umount2(disk, MNT_DETACH), ==, 0);
}

static void add_test(const char *name, void (*test)(World *, const void *))
{
    g_test_add(short_printf("/maintenance/%s", name).text, World, NULL, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("a-young-store-has-not-expired", a_young_store_says_nothing_of_expiry);
    add_test("a-capture-stays-whole", a_capture_stays_whole_until_its_last_batch_expires);
    add_test("old-batches-are-refused", an_old_batch_is_refused_for_the_right_reason);
    add_test("a-later-batch-ends-retirement", only_a_later_batch_ends_retirement);
    add_test("deleting-ends-retirement", retirement_goes_with_a_hosts_last_data);
    if (!any_store_is_clickhouse()) {
        g_test_add_func("/maintenance/rollups-wait-for-a-full-disk", rollups_wait_for_a_full_disk);
    }
    return g_test_run();
}
