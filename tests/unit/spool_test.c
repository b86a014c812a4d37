// The spool's files through kills and damage, and the correction of a wrong clock.
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/uplink/spool_reader.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "tests/support/scratch.h"
#include "tests/support/store_fixture.h"

enum {
    SMALL = 16 * KIB,
    NUMBERS_MAX = 256,
};

static bool add(Spool *spool)
{
    g_autoptr(BatchBuilder) builder = fixture_batch("web1", 0);

    return spool_add(spool, batch_builder_finish(builder), NULL);
}

typedef struct {
    uint64_t made; // the newest batch's number
    uint64_t kept;
    uint64_t dropped;
} Census;

// Opens the spool afresh, and sees what one more batch says.
static Census take_census(const char *directory, uint64_t size_max)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Spool) spool = spool_open(directory, size_max, NULL);
    uint64_t numbers[NUMBERS_MAX];
    const Pfleet__Batch *batch = NULL;

    g_assert_true(add(spool));
    size_t count = spool_oldest(spool, numbers, NUMBERS_MAX);
    g_assert_cmpuint(count, >, 0);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GBytes) frame = spool_read(spool, numbers[i], NULL);
        batch = message_decompress(arena, &pfleet__batch__descriptor, g_bytes_get_data(frame, NULL),
                                   g_bytes_get_size(frame), BATCH_SIZE_MAX, NULL);
        g_assert_nonnull(batch);
    }
    return (Census){numbers[count - 1], count, batch->dropped_batches};
}

static void every_batch_is_kept_or_counted_through_kills(void)
{
    g_autoptr(Scratch) directory = scratch_new();
    Census census = {0};

    for (int kills = 0; kills < 100 || census.dropped == 0; kills++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            for (Spool *spool = spool_open(directory, SMALL, NULL); add(spool);) {
            }
            _exit(1);
        }
        g_usleep((gulong)g_test_rand_int_range(0, 10000));
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        census = take_census(directory, SMALL);
        g_assert_cmpuint(census.kept + census.dropped, ==, census.made);
    }
    g_auto(GStrv) names = directory_list("%s", directory);
    g_assert_cmpuint(g_strv_length(names), ==, census.kept + 1);
}

static void batches_that_cannot_be_written_are_counted(void)
{
    g_autoptr(Scratch) directory = scratch_new();
    struct rlimit limit;

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &limit);
    for (uint64_t failures = 1; failures <= 3; failures++) {
        Spool *spool = spool_open(directory, MIB, NULL);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, limit.rlim_max});
        bool added = add(spool);
        setrlimit(RLIMIT_FSIZE, &limit);
        spool_close(spool);
        g_assert_false(added);
        g_assert_cmpuint(take_census(directory, MIB).dropped, ==, failures);
    }
}

static void a_batch_set_aside_is_kept_and_counted(void)
{
    g_autoptr(Scratch) directory = scratch_new();

    scratch_write(directory, "0000000000000001.batch", "torn");
    scratch_write(directory, "0000000000000002.batch", "torn too");
    scratch_write(directory, "0000000000000003.future", "not ours");
    scratch_write(directory, "draft", "half");
    Spool *spool = spool_open(directory, MIB, NULL);
    spool_set_aside(spool, 1);
    spool_set_aside(spool, 2);
    spool_set_aside(spool, 2);
    spool_close(spool);
    g_assert_cmpuint(take_census(directory, MIB).dropped, ==, 2);
    g_assert_cmpuint(take_census(directory, 1).dropped, ==, 3);

    g_autofree char *refused = file_read("%s/refused.batch", directory);
    g_autofree char *foreign = file_read("%s/0000000000000003.future", directory);
    g_assert_cmpstr(refused, ==, "torn too");
    g_assert_cmpstr(foreign, ==, "not ours");
}

static void a_lack_of_descriptors_condemns_no_batch(void)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Spool) spool = spool_open(directory, MIB, NULL);
    g_autoptr(GError) error = NULL;
    struct rlimit limit;

    g_assert_true(add(spool));
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    g_assert_null(spool_read(spool, 1, &error));
    setrlimit(RLIMIT_NOFILE, &limit);
    fixture_assert_error(error, ERROR_FAILED, "cannot open *");
}

static void a_slow_ack_is_not_a_wrong_clock(void)
{
    WallClock own = wall_clock_own();
    WallClock server = own;

    wall_clock_learn(&server, clock_wall_ns() - 20 * NS_PER_SECOND,
                     clock_uptime_ns() - NS_PER_MINUTE);
    wall_clock_learn(&server, INT64_MIN, 0);
    g_assert_cmpint(server.booted_ns, ==, own.booted_ns);
}

static void batches_of_an_earlier_boot_stay_out_of_this_one(void)
{
    WallClock server = wall_clock_own();
    Pfleet__Batch batch = PFLEET__BATCH__INIT;

    server.booted_ns -= NS_PER_DAY;
    batch.boot_id = server.boot_id + 1;
    batch.start_ns = server.booted_ns - NS_PER_HOUR;
    g_assert_false(wall_clock_correct(&server, &batch));
    batch.start_ns += NS_PER_DAY;
    g_assert_true(wall_clock_correct(&server, &batch));
    g_assert_cmpint(ABS(batch.clock_offset_ns - NS_PER_DAY), <, NS_PER_MINUTE);
}

// The pause is made by moving the batch's boot back, since the machine's own clocks cannot be set.
static void a_paused_vm_keeps_the_times_of_waiting_batches(void)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(BatchBuilder) builder = fixture_batch("web1", 0);
    Pfleet__Batch *batch = batch_builder_finish(builder);
    WallClock clock = wall_clock_own();

    batch->boot_id = clock.boot_id;
    batch->booted_ns = clock.booted_ns - NS_PER_HOUR;
    g_autoptr(GBytes) spooled = message_compress(&batch->base);
    g_autofree char *path = g_build_filename(directory, "0000000000000001.batch", NULL);
    g_assert_true(
        file_write_private(path, g_bytes_get_data(spooled, NULL), g_bytes_get_size(spooled), NULL));
    g_autoptr(Spool) spool = spool_open(directory, MIB, NULL);

    for (int had_agreed = 0; had_agreed <= 1; had_agreed++) {
        SpoolReader reader = {spool, "web1", clock, .agreed_ns = had_agreed ? batch->booted_ns : 0};
        int64_t sent_ns = clock_uptime_ns();
        spool_reader_learn_time(&reader, clock_wall_ns(), sent_ns);
        g_autoptr(GBytes) sent = spool_reader_frame(&reader, 1, NULL);
        g_assert_cmpint(g_bytes_equal(sent, spooled), ==, had_agreed);
    }
}

static void a_full_spool_keeps_the_batch_that_awaits_its_ack(void)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Spool) spool = spool_open(directory, SMALL, NULL);
    uint64_t numbers[2];

    g_assert_true(add(spool));
    spool_await_ack(spool, 1, true);
    for (int i = 0; i < NUMBERS_MAX / 2; i++) {
        g_assert_true(add(spool));
    }
    g_assert_cmpuint(spool_oldest(spool, numbers, 2), ==, 2);
    g_assert_cmpuint(numbers[0], ==, 1);
    g_assert_cmpuint(numbers[1], >, 2);

    spool_await_ack(spool, 1, false);
    g_assert_true(add(spool));
    g_assert_cmpuint(spool_oldest(spool, numbers, 1), ==, 1);
    g_assert_cmpuint(numbers[0], >, 2);
}

static void a_delivery_tells_acked_from_dropped(void)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Spool) spool = spool_open(directory, SMALL, NULL);
    g_autoptr(BatchBuilder) builder = fixture_batch("web1", 0);
    Pfleet__Batch *batch = batch_builder_finish(builder);
    DeliveryStatus *delivery = g_atomic_rc_box_new0(DeliveryStatus);

    for (int i = 0; i < 3; i++) {
        g_assert_true(spool_add_tracked(spool, batch, delivery, NULL));
    }
    spool_remove(spool, 1);
    g_assert_cmpuint(delivery->waiting, ==, 2);
    g_assert_cmpuint(delivery->dropped, ==, 0);
    spool_set_aside(spool, 2);
    for (int i = 0; i < NUMBERS_MAX && delivery->waiting > 0; i++) {
        add(spool);
    }
    g_assert_cmpuint(delivery->waiting, ==, 0);
    g_assert_cmpuint(delivery->dropped, ==, 2);
    g_atomic_rc_box_release(delivery);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/spool/every-batch-is-kept-or-counted-through-kills",
                    every_batch_is_kept_or_counted_through_kills);
    g_test_add_func("/spool/batches-that-cannot-be-written-are-counted",
                    batches_that_cannot_be_written_are_counted);
    g_test_add_func("/spool/a-batch-set-aside-is-kept-and-counted",
                    a_batch_set_aside_is_kept_and_counted);
    g_test_add_func("/spool/a-lack-of-descriptors-condemns-no-batch",
                    a_lack_of_descriptors_condemns_no_batch);
    g_test_add_func("/spool/a-delivery-tells-acked-from-dropped",
                    a_delivery_tells_acked_from_dropped);
    g_test_add_func("/spool/a-full-spool-keeps-the-batch-that-awaits-its-ack",
                    a_full_spool_keeps_the_batch_that_awaits_its_ack);
    g_test_add_func("/skew/a-paused-vm-keeps-the-times-of-waiting-batches",
                    a_paused_vm_keeps_the_times_of_waiting_batches);
    g_test_add_func("/skew/a-slow-ack-is-not-a-wrong-clock", a_slow_ack_is_not_a_wrong_clock);
    g_test_add_func("/skew/batches-of-an-earlier-boot-stay-out-of-this-one",
                    batches_of_an_earlier_boot_stay_out_of_this_one);
    return g_test_run();
}
