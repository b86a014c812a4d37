#include "base/error.h"
#include "model/batch_check.h"
#include "model/batch_split.h"
#include "tests/support/fuzz_scene.h"

static BatchBuilder *full_batch(void)
{
    BatchBuilder *builder = fixture_batch("web1", 0);

    fixture_series(builder, "cpu-clock", "main;work", 1, 1000);
    batch_add_site(builder, 0x10, "work.c", 3);
    batch_add_counter(builder, "page-faults", "count");
    batch_add_notice(builder, "all is well");
    batch_add_task_notice(builder, "app has no names", 1);
    batch_add_reported(builder, FIXTURE_NOON_NS + 5, FIXTURE_NOON_NS + 10 * NS_PER_SECOND);
    return builder;
}

// A fresh batch with one field changed must be refused, with a message that holds this text.
#define ASSERT_REFUSED(field, value, text)                                                         \
    do {                                                                                           \
        g_autoptr(BatchBuilder) builder = full_batch();                                            \
        Pfleet__Batch *batch = batch_builder_finish(builder);                                      \
        g_autoptr(GError) error = NULL;                                                            \
        g_assert_true(batch_check(batch, NULL));                                                   \
        batch->field = value;                                                                      \
        g_assert_false(batch_check(batch, &error));                                                \
        fixture_assert_error(error, ERROR_INVALID, "*" text "*");                                  \
    } while (0)

static void malformed_batches_are_refused(void)
{
    ASSERT_REFUSED(id.len, 15, "the length of batch.id is 15, but must be 16");
    ASSERT_REFUSED(tasks, NULL, "batch.tasks is absent");
    ASSERT_REFUSED(start_ns, -1, "batch.start_ns is -1, but must be at least 0");
    ASSERT_REFUSED(duration_ns, UINT64_MAX, "duration_ns is 18446744073709551615, but*at most");
    ASSERT_REFUSED(capture, "a b", "batch.capture is not a valid name");
    ASSERT_REFUSED(strings->lengths[0], 99, "the sum of strings.lengths is");
    ASSERT_REFUSED(strings->lengths[1], 0, "strings.lengths[1] is 0, but must be at least 1");
    ASSERT_REFUSED(strings->lengths[0], 5000, "lengths[0] is 5000, but must be at most 4096");
    ASSERT_REFUSED(host->name, 0, "host.name is 0");
    ASSERT_REFUSED(host->kernel, 99, "host.kernel is 99");
    ASSERT_REFUSED(host->n_label_keys, 65, "host.label_keys is 65, but must be at most 64");
    ASSERT_REFUSED(binaries->n_build_id, 0, "the length of binaries.build_id is 0");
    ASSERT_REFUSED(functions->kind[0], PFLEET__KIND__KEY, "functions.kind[0] is 5");
    ASSERT_REFUSED(functions->binary[0], 0, "functions.binary[0] is 0");
    ASSERT_REFUSED(stacks->parent[1], 2, "stacks.parent[1] is 2, but must be at most 1");
    ASSERT_REFUSED(stacks->function[0], 3, "stacks.function[0] is 3");
    ASSERT_REFUSED(sites->n_line, 0, "the length of sites.line is 0, but must be 1");
    ASSERT_REFUSED(tasks->comm[0], 99, "tasks.comm[0] is 99");
}

static void malformed_samples_and_notices_are_refused(void)
{
    ASSERT_REFUSED(samples[0]->stack[0], 0, "in batch.samples[0], samples.stack[0] is 0");
    ASSERT_REFUSED(samples[0]->site[0], 2, "samples.site[0] is 2");
    ASSERT_REFUSED(samples[0]->count[0], 0, "samples.count[0] is 0, but must be at least 1");
    ASSERT_REFUSED(samples[0]->lost, UINT64_MAX, "samples.lost*at most 281474976710656");
    ASSERT_REFUSED(counters[0]->status, (Pfleet__Status)3, "counter.status is 3");
    ASSERT_REFUSED(notices[0], 99, "batch.notices[0] is 99");
    ASSERT_REFUSED(task_notices[0], 99, "batch.task_notices[0] is 99");
    ASSERT_REFUSED(noticed_tasks[0], 2, "batch.noticed_tasks[0] is 2, but must be at most 1");
    ASSERT_REFUSED(n_noticed_tasks, 0, "the length of batch.noticed_tasks is 0, but must be 1");
    ASSERT_REFUSED(reported_ns[1], 5, "batch.reported_ns[1] is 5, but must be at least 6");
    ASSERT_REFUSED(n_reported_ns, 1, "the length of batch.reported_ns is 1, but must be even");
    ASSERT_REFUSED(duration_ns, 0, "batch.duration_ns is 0, but must be at least 1");
}

static void stacks_have_a_greatest_depth(void)
{
    g_autoptr(BatchBuilder) builder = fixture_batch("web1", 0);
    uint32_t function = batch_add_function(builder, &(FunctionInfo){.name = "again"});
    uint32_t stack = 0;

    for (int i = 0; i < BATCH_DEPTH_MAX; i++) {
        stack = batch_add_stack(builder, stack, function);
    }
    g_assert_true(batch_check(batch_builder_finish(builder), NULL));
    batch_add_stack(builder, stack, function);
    g_assert_false(batch_check(batch_builder_finish(builder), NULL));
}

// The check is all that stands between the wire and the store's indexing.
static void whatever_passes_can_be_stored_and_read(void)
{
    g_autoptr(BatchBuilder) builder = full_batch();
    g_autoptr(GBytes) packed = message_pack(&batch_builder_finish(builder)->base);
    g_autofree char *path = fixture_path("mutants.db");
    g_autoptr(Store) store = store_open(path, STORE_RECORDING, NULL);
    g_autoptr(Arena) arena = arena_new();
    size_t size = g_bytes_get_size(packed);

    for (uint32_t i = 0; i < 4000; i++) {
        char *bytes = arena_copy(arena, g_bytes_get_data(packed, NULL), size);
        memcpy(bytes + 2, &i, sizeof i); // the id
        bytes[g_test_rand_int_range(0, (int32_t)size)] ^= (char)(1 << g_test_rand_int_range(0, 8));
        Pfleet__Batch *batch = message_unpack(arena, &pfleet__batch__descriptor, bytes, size, NULL);
        if (batch != NULL && batch_check(batch, NULL)) {
            g_assert_true(store_add(store, batch, NULL));
        }
    }
    fixture_reply(store, arena, PFLEET__VIEW__ROWS, "key=pid key=sym key=srcline children=1");
    fixture_reply(store, arena, PFLEET__VIEW__COUNTERS, "key=time");
}

enum {
    PART_SIZE_MAX = 20000
};

static bool store_part(void *store, Pfleet__Batch *part, GError **error)
{
    g_assert_cmpuint(pfleet__batch__get_packed_size(part), <=, PART_SIZE_MAX);
    return batch_check(part, error) && store_add(store, part, error) && store_commit(store, error);
}

static GBytes *packed_answer(Store *store, const Pfleet__Query *query, Arena *arena)
{
    QuerySetting setting = {.now_ns = FIXTURE_NOON_NS + NS_PER_MINUTE};
    const Pfleet__Reply *reply = query_answer(store, query, &setting, arena, NULL);

    g_assert_nonnull(reply);
    for (size_t i = 0; i < reply->n_profiles; i++) {
        reply->profiles[i]->tree = NULL; // its nodes come in the order in which they were stored
    }
    return message_pack(&reply->base);
}

static void a_split_batch_gives_the_same_answers(void)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(BatchBuilder) builder = scene_batch(1);
    g_autofree char *whole_path = fixture_path("whole.db");
    g_autofree char *parts_path = fixture_path("parts.db");
    g_autoptr(Store) whole = store_open(whole_path, STORE_RECORDING, NULL);
    g_autoptr(Store) parts = store_open(parts_path, STORE_RECORDING, NULL);
    uint32_t series = batch_add_series(builder, "task-clock", "ns", 5);

    for (int i = 0; i < 300; i++) {
        fixture_samples(builder, series, arena_printf(arena, "main;%0300d", i), 1 + i,
                        1000 * (1 + i));
    }
    fixture_series(builder, "hist:calls", "1024 read", 2, 2050);
    Pfleet__Batch *batch = batch_builder_finish(builder);
    batch->interval_ns = batch->duration_ns;
    g_assert_cmpuint(pfleet__batch__get_packed_size(batch), >, 4 * PART_SIZE_MAX);
    g_assert_true(store_add(whole, batch, NULL) && store_commit(whole, NULL));
    g_assert_true(batch_split(batch, PART_SIZE_MAX, store_part, parts, NULL));
    for (Pfleet__Query **query = scene_queries(arena); *query != NULL; query++) {
        g_autoptr(GBytes) expected = packed_answer(whole, *query, arena);
        g_autoptr(GBytes) actual = packed_answer(parts, *query, arena);
        g_assert_true(g_bytes_equal(actual, expected));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/batch/malformed-ones-are-refused", malformed_batches_are_refused);
    g_test_add_func("/batch/so-are-malformed-samples", malformed_samples_and_notices_are_refused);
    g_test_add_func("/batch/stacks-have-a-greatest-depth", stacks_have_a_greatest_depth);
    g_test_add_func("/batch/whatever-passes-can-be-stored", whatever_passes_can_be_stored_and_read);
    g_test_add_func("/batch/a-split-one-gives-the-same-answers",
                    a_split_batch_gives_the_same_answers);
    return g_test_run();
}
