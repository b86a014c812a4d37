// The batches that `top` keeps of this machine.
#include "cli/top/history.h"
#include "model/batch_builder.h"

#define START_NS (1800000000 * NS_PER_SECOND)

// A second in which one stack had one sample of this weight. Its frames have about `padding` bytes
// of random names, which hardly compress.
static void add_padded_second(History *history, int64_t second, uint64_t weight, size_t padding)
{
    g_autoptr(BatchBuilder) builder = batch_builder_new(
        &(HostMetadata){"here"}, START_NS + second * NS_PER_SECOND + second % 3 * NS_PER_MS,
        NS_PER_SECOND);
    uint32_t function =
        batch_add_function(builder, &(FunctionInfo){PFLEET__KIND__USER, "app", NULL, "work"});
    SampleKey key = {batch_add_series(builder, "cpu-clock", "ns", 0),
                     batch_add_task(builder, &(TaskInfo){1, 1, "app"}),
                     batch_add_stack(builder, 0, function)};

    for (size_t size = 0; size < padding; size += KIB) {
        char name[KIB] = "";
        for (size_t i = 0; i + 1 < sizeof name; i++) {
            name[i] = (char)g_test_rand_int_range('!', '~');
        }
        function =
            batch_add_function(builder, &(FunctionInfo){PFLEET__KIND__USER, "app", NULL, name});
        key.stack = batch_add_stack(builder, key.stack, function);
    }
    batch_add_samples(builder, key, 1, weight);
    g_autoptr(GBytes) batch = message_compress(&batch_builder_finish(builder)->base);
    history_add(history, batch);
}

static void add_second(History *history, int64_t second, uint64_t weight)
{
    add_padded_second(history, second, weight, 0);
}

static uint64_t weight_of_last(History *history, int64_t seconds)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    const Pfleet__Reply *reply =
        history_query(history, MESSAGE_NEW(arena, query), seconds * NS_PER_SECOND, arena, &error);

    g_assert_no_error(error);
    return (uint64_t)wide_value(reply->profiles[0]->total->weight);
}

static void a_window_holds_the_newest_batches(void)
{
    History history = {0};

    for (int second = 0; second < 6; second++) {
        add_second(&history, second, UINT64_C(1) << second);
    }
    g_assert_cmpuint(weight_of_last(&history, 1), ==, 32);
    g_assert_cmpuint(weight_of_last(&history, 3), ==, 32 + 16 + 8);
    g_assert_cmpuint(weight_of_last(&history, 60), ==, 63);
    history_clear(&history);
}

static void the_oldest_batches_are_forgotten(void)
{
    g_autoptr(GBytes) large = g_bytes_new_take(g_malloc0(MIB), MIB);
    History history = {0};

    for (int second = 0; second < HISTORY_BATCHES_MAX + 10; second++) {
        add_second(&history, second, second < 10 ? 1000 : 1);
    }
    g_assert_cmpuint(weight_of_last(&history, 3600), ==, HISTORY_BATCHES_MAX);
    for (int i = 0; i < 100; i++) {
        history_add(&history, large);
    }
    g_assert_cmpuint(history.batches.length, ==, HISTORY_SIZE_MAX / MIB);
    history_clear(&history);
}

static void each_batch_is_stored_once(void)
{
    History history = {0};

    for (int second = 0; second < 20; second++) {
        add_second(&history, second, UINT64_C(1) << second);
        g_assert_true(history_prepare(&history, 2 * NS_PER_SECOND, INT64_MAX, NULL));
        g_assert_cmpuint(weight_of_last(&history, 2), ==, (UINT64_C(3) << second) / 2);
        g_assert_cmpuint(history.stored_size, ==, history.size);
    }
    history_clear(&history);
}

static void a_query_stores_what_there_was_no_time_for(void)
{
    History history = {0};

    add_second(&history, 0, 1);
    add_second(&history, 1, 2);
    g_assert_true(history_prepare(&history, 10 * NS_PER_SECOND, 0, NULL));
    g_assert_cmpuint(history.stored_size, ==, 0);
    g_assert_cmpuint(weight_of_last(&history, 10), ==, 3);
    history_clear(&history);
}

static void the_store_stays_bounded(void)
{
    const int seconds = 60;
    History history = {0};

    for (int second = 0; second < seconds; second++) {
        add_padded_second(&history, second, 1, 200 * KIB);
        g_assert_true(history_prepare(&history, 2 * NS_PER_SECOND, INT64_MAX, NULL));
        g_assert_cmpuint(history.stored_size, <, HISTORY_STALE_SIZE + MIB);
        g_assert_cmpuint(weight_of_last(&history, 2), ==, MIN(second + 1, 2));
    }
    g_assert_cmpuint(history.size, >, 2 * HISTORY_STALE_SIZE);
    g_assert_cmpuint(weight_of_last(&history, seconds), ==, seconds);
    history_clear(&history);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/history/window", a_window_holds_the_newest_batches);
    g_test_add_func("/history/limits", the_oldest_batches_are_forgotten);
    g_test_add_func("/history/stored-once", each_batch_is_stored_once);
    g_test_add_func("/history/deadline", a_query_stores_what_there_was_no_time_for);
    g_test_add_func("/history/bounded-store", the_store_stays_bounded);
    return g_test_run();
}
