// What one key or host may add to a store: new JIT names, and bytes. And that however many names
// there are, the heaviest rows can be had.
#include "aggregator/ingest/growth_limit.h"
#include "aggregator/ingest/jit_names.h"
#include "base/error.h"
#include "model/batch_check.h"
#include "tests/support/store_fixture.h"

// Passes a batch with the names `first` and on through the limit. Returns how many it folded.
static size_t count_folded(JitNames *names, const char *host, int first, int count, int minutes)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(BatchBuilder) builder =
        batch_builder_new(&(HostMetadata){.name = host}, FIXTURE_NOON_NS, minutes * NS_PER_MINUTE);
    size_t folded = 0;

    for (int i = first; i < first + count; i++) {
        Short name = short_printf("f%d", i);
        batch_add_function(builder, &(FunctionInfo){PFLEET__KIND__JIT, "[jit]", NULL, name.text});
    }
    Pfleet__Batch batch = *batch_builder_finish(builder);
    uint32_t strings_before = (uint32_t)batch.strings->n_lengths;

    batch.instance = 1;
    batch.strings = message_copy(arena, &batch.strings->base, NULL);
    jit_names_limit(names, &batch, arena);
    g_assert_true(batch_check(&batch, NULL));
    for (size_t i = 0; i < batch.functions->n_name; i++) {
        folded += batch.functions->name[i] > strings_before;
    }
    g_assert_cmpuint(batch.n_notices, ==, folded > 0);
    return folded;
}

static void jit_names_come_at_the_stated_rate(void)
{
    g_autoptr(JitNames) names = jit_names_new();

    g_assert_cmpuint(count_folded(names, "web1", 0, 250007, 1), ==, 7);
    g_assert_cmpuint(count_folded(names, "web1", 0, 5000, 0), ==, 0); // these are not new
    g_assert_cmpuint(count_folded(names, "web1", 300000, 5000, 2), ==, 3000);
    g_assert_cmpuint(count_folded(names, "web2", 400000, 5000, 0), ==, 0);
}

typedef struct {
    GrowthLimit *limit;
    int64_t now_ns;
} Scene;

// A store of 64 GiB that is as full as it gets, so that an excess may be 1 GiB.
static bool try_add(Scene *scene, Sender sender, int64_t bytes)
{
    StoreSpace space = {.size_max = 64 * GIB};
    bool is_allowed = growth_limit_check(scene->limit, sender, bytes, space, scene->now_ns, NULL);

    if (is_allowed) {
        growth_limit_charge(scene->limit, sender, bytes);
    }
    return is_allowed;
}

// Sends pieces of 64 MiB at one moment, up to 100, and returns how many were taken.
static int flood(Scene *scene, Sender sender, bool invents_hosts)
{
    int taken = 0;

    for (; taken < 100; taken++) {
        Short host = short_printf("%s%d", sender.host, invents_hosts ? taken : 0);
        if (!try_add(scene, (Sender){sender.key, host.text, sender.is_trusted}, 64 * MIB)) {
            break;
        }
    }
    return taken;
}

static void one_batch_past_the_allowance_does_not_wait_for_ever(void)
{
    g_autoptr(GPtrArray) stored = g_ptr_array_new();
    g_autoptr(GrowthLimit) limit = growth_limit_new(stored);
    Scene scene = {limit, NS_PER_DAY};

    g_assert_true(try_add(&scene, (Sender){"a", "quiet"}, KIB));
    g_assert_true(try_add(&scene, (Sender){"b", "large"}, 2 * GIB));
    g_assert_false(try_add(&scene, (Sender){"b", "large"}, 2 * GIB));
}

static void a_flood_is_held_back_only_if_it_would_harm_others(void)
{
    static const struct {
        Sender quiet; // none if its host is NULL; from before the start if its key is
        Sender loud;
        bool invents_hosts;
        int taken;
    } cases[] = {
        {{NULL, NULL}, {"a", "loud"}, false, 100},
        {{NULL, NULL}, {"a", "loud"}, true, 100},
        {{"a", "quiet"}, {"a", "loud"}, false, 16},
        {{"b", "quiet"}, {"a", "loud"}, true, 16},
        {{NULL, "quiet"}, {"a", "loud"}, true, 16},
        {{"b", "quiet", true}, {"a", "loud"}, true, 16},
        {{"b", "quiet"}, {"a", "loud", true}, false, 100},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Sender quiet = cases[i].quiet;
        g_autoptr(GPtrArray) stored = g_ptr_array_new();
        if (quiet.key == NULL && quiet.host != NULL) {
            g_ptr_array_add(stored, (char *)quiet.host);
        }
        g_autoptr(GrowthLimit) limit = growth_limit_new(stored);
        Scene scene = {limit, NS_PER_DAY};

        g_test_message("case %zu", i);
        g_assert_true(quiet.key == NULL || try_add(&scene, quiet, 0));
        g_assert_cmpint(flood(&scene, cases[i].loud, cases[i].invents_hosts), ==, cases[i].taken);
        g_assert_true(quiet.key == NULL || try_add(&scene, quiet, 64 * KIB));
    }
}

// 200 hosts send 3 KiB a second each, beside a key with one idle host, for a day after a restart.
static void a_large_steady_fleet_is_never_held_back(void)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);

    for (int i = 0; i < 200; i++) {
        g_ptr_array_add(hosts, g_strdup_printf("web%d", i));
    }
    g_autoptr(GrowthLimit) limit = growth_limit_new(hosts);
    Scene scene = {limit};

    for (scene.now_ns = NS_PER_DAY; scene.now_ns < 2 * NS_PER_DAY; scene.now_ns += NS_PER_MINUTE) {
        g_assert_true(try_add(&scene, (Sender){"lab", "laptop"}, KIB));
        for (size_t i = 0; i < hosts->len; i++) {
            g_assert_true(try_add(&scene, (Sender){"web", hosts->pdata[i]}, 180 * KIB));
        }
    }
    g_assert_cmpint(flood(&scene, (Sender){"web", "new"}, true), <=, 16);
}

// Each of 2,100 seconds has each of 2,000 functions: more rows than any answer may have.
static void the_top_rows_can_be_had_of_more_than_an_answer_holds(void)
{
    g_autoptr(Store) store = store_open_scratch(NULL);
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(BatchBuilder) builder = fixture_batch("web1", 0);
    uint32_t series = batch_add_series(builder, "cpu-clock", "ns", 0);

    for (int i = 0; i < 2000; i++) {
        fixture_samples(builder, series, short_printf("f%d", i).text, 1, 1);
    }
    Pfleet__Batch *batch = batch_builder_finish(builder);
    for (int i = 0; i < 2100; i++) {
        batch->start_ns = FIXTURE_NOON_NS + i * NS_PER_SECOND;
        batch->samples[0]->weight[7] = i == 5 ? 9 : 1;
        g_assert_true(store_add(store, batch, NULL));
    }
    g_assert_true(store_commit(store, NULL));

    const Pfleet__Profile *profile =
        fixture_reply(store, arena, PFLEET__VIEW__ROWS, "key=time bucket=1 key=sym top=3")
            ->profiles[0];
    g_assert_cmpuint(profile->total->samples, ==, 4200000);
    g_assert_cmpuint(profile->n_rows, ==, 3);
    g_assert_cmpstr(profile->rows[0]->cells[1], ==, "f7");
    g_assert_cmpuint(profile->rows[2]->self->samples, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sender-limits/jit-names-come-at-the-stated-rate",
                    jit_names_come_at_the_stated_rate);
    g_test_add_func("/sender-limits/a-flood-is-held-back",
                    a_flood_is_held_back_only_if_it_would_harm_others);
    g_test_add_func("/sender-limits/a-steady-fleet-is-not",
                    a_large_steady_fleet_is_never_held_back);
    g_test_add_func("/sender-limits/top-rows-of-too-many",
                    the_top_rows_can_be_had_of_more_than_an_answer_holds);
    g_test_add_func("/growth/one-large-batch", one_batch_past_the_allowance_does_not_wait_for_ever);
    return g_test_run();
}
