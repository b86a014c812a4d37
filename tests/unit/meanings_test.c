// Events that mean something else on each kind of CPU are ranked and added only within one kind.
#include "tests/support/any_store.h"
#include "tests/support/store_fixture.h"

#define XEON "Intel(R) Xeon(R) Gold 6338 CPU @ 2.00GHz"
#define EPYC "AMD EPYC 7763 64-Core Processor"
#define NEOVERSE "ARM part 0xd0c"

typedef struct {
    Store *store;
    Arena *arena;
} World;

static void world_set_up(World *world, const void *unused)
{
    g_autofree char *path = fixture_path("meanings.db");

    *world = (World){any_store_open(path, STORE_RECORDING), arena_new()};
}

static void world_tear_down(World *world, const void *unused)
{
    arena_free(world->arena);
    store_close(world->store);
}

static BatchBuilder *start_batch(const char *host, const char *model, int64_t second)
{
    return batch_builder_new(&(HostMetadata){.name = host, .cpu_model = model},
                             FIXTURE_NOON_NS + second * NS_PER_SECOND, 10 * NS_PER_SECOND);
}

// Each event is counted `value` times, and cache-misses is sampled too. 0 means no PMU.
static void add_host(World *world, const char *host, const char *model, int64_t second,
                     uint64_t value)
{
    static const char *const events[] = {"cache-misses", "branch-misses", "instructions",
                                         "LLC-load-misses:u", "r81d0"};
    BatchBuilder *builder = start_batch(host, model, second);

    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        Pfleet__Counter *counter = batch_add_counter(builder, events[i], "count");
        counter->status = value > 0 ? PFLEET__STATUS__COUNTED : PFLEET__STATUS__NOT_SUPPORTED;
        counter->value = counter->raw = value;
    }
    if (value > 0) {
        fixture_samples(builder, batch_add_series(builder, "cache-misses", "count", 0), "main;walk",
                        value, value);
    }
    fixture_store(world->store, builder);
}

static void add_mixed_fleet(World *world)
{
    add_host(world, "i1", XEON, 0, 1);
    add_host(world, "i2", "Intel Core Processor (Broadwell)", 0, 2);
    add_host(world, "a1", EPYC, 0, 40);
    add_host(world, "g1", NEOVERSE, 0, 500);
}

static const char *describe(World *world, const char *before, const Pfleet__EventMeaning *meaning,
                            const Pfleet__Wide *total, const char *first)
{
    return arena_printf(world->arena, "%s%s%s %s %s", before, before[0] != '\0' ? ", " : "",
                        meaning != NULL ? meaning->cpu_kind : "any",
                        sum_format(wide_value(total)).text, first);
}

// "KIND TOTAL FIRST_ROW, ..." for the reply's tables.
static const char *tables(World *world, Pfleet__View view, const char *words)
{
    Pfleet__Query *query = fixture_query(world->arena, view, words);
    QuerySetting setting = {.now_ns = FIXTURE_NOON_NS + NS_PER_DAY};
    g_autoptr(GError) error = NULL;
    const char *text = "";

    query->by_cpu_kind = true;
    const Pfleet__Reply *reply = query_answer(world->store, query, &setting, world->arena, &error);
    g_assert_no_error(error);
    for (size_t i = 0; i < reply->n_counters; i++) {
        const Pfleet__CounterTable *table = reply->counters[i];
        text = describe(world, text, table->meaning, table->total->value, table->rows[0]->cells[0]);
    }
    for (size_t i = 0; i < reply->n_profiles; i++) {
        const Pfleet__Profile *profile = reply->profiles[i];
        text = describe(world, text, profile->meaning, profile->total->weight,
                        profile->n_rows > 0 ? profile->rows[0]->cells[0] : "tree");
    }
    return text;
}

static void each_kind_has_its_own_table(World *world, const void *unused)
{
    static const struct {
        Pfleet__View view;
        const char *words;
        const char *tables;
    } cases[] = {
        {PFLEET__VIEW__COUNTERS, "key=host top=1 event=cache-misses",
         "Intel 3 i2, AMD 40 a1, arm64 500 g1"},
        {PFLEET__VIEW__COUNTERS, "key=sym event=cache-misses",
         "Intel 3 walk, AMD 40 walk, arm64 500 walk"},
        {PFLEET__VIEW__COUNTERS, "key=host event=cache-mpki",
         "Intel 3 i1, AMD 40 a1, arm64 500 g1"},
        {PFLEET__VIEW__COUNTERS, "key=host event=LLC-*", "Intel 3 i2, AMD 40 a1, arm64 500 g1"},
        {PFLEET__VIEW__COUNTERS, "key=host event=r81d0", "Intel 3 i2, AMD 40 a1, arm64 500 g1"},
        {PFLEET__VIEW__COUNTERS, "key=host event=branch-misses", "x86 43 a1, arm64 500 g1"},
        {PFLEET__VIEW__COUNTERS, "key=host event=instructions", "any 543 g1"},
        {PFLEET__VIEW__COUNTERS, "key=host event=cache-misses host=i*", "Intel 3 i2"},
        {PFLEET__VIEW__COUNTERS, "key=host event=cache-misses host=i1,a1", "Intel 1 i1, AMD 40 a1"},
        {PFLEET__VIEW__ROWS, "key=sym", "arm64 500 walk, AMD 40 walk, Intel 3 walk"},
        {PFLEET__VIEW__CALLERS, "function=walk", "arm64 500 tree, AMD 40 tree, Intel 3 tree"},
        {PFLEET__VIEW__STACKS, "", "arm64 500 tree"},
    };

    add_mixed_fleet(world);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_cmpstr(tables(world, cases[i].view, cases[i].words), ==, cases[i].tables);
    }
}

// After a month, the functions of a group's hosts may be kept only as one sum.
static void old_days_never_mix_the_kinds(World *world, const void *unused)
{
    int64_t later_ns = 40 * NS_PER_DAY;

    add_host(world, "web1", XEON, 0, 3);
    add_host(world, "web2", EPYC, 0, 40);
    fixture_do_jobs(world->store, &RETENTION_DEFAULT, FIXTURE_NOON_NS + later_ns, SIZE_MAX);
    add_host(world, "web1", XEON, later_ns / NS_PER_SECOND, 7000);

    g_assert_cmpstr(tables(world, PFLEET__VIEW__COUNTERS, "key=host event=cache-misses"), ==,
                    "Intel 7003 web1, AMD 40 web2");
    g_assert_cmpstr(tables(world, PFLEET__VIEW__ROWS, "key=sym"), ==,
                    any_store_is_clickhouse() ? "Intel 7003 walk, AMD 40 walk" : "Intel 7000 walk");
}

static void a_client_that_expects_one_table_is_warned(World *world, const void *unused)
{
    add_mixed_fleet(world);
    const Pfleet__Reply *reply =
        fixture_reply(world->store, world->arena, PFLEET__VIEW__COUNTERS, "event=cache-misses");

    g_assert_cmpuint(reply->n_counters, ==, 1);
    g_assert_cmpuint(reply->n_notices, ==, 1);
    g_assert_nonnull(strstr(reply->notices[0], "this answer mixes them"));
}

static void hosts_without_a_pmu_divide_nothing(World *world, const void *unused)
{
    add_host(world, "a1", EPYC, 0, 40);
    add_host(world, "vm", XEON, 0, 0);
    g_assert_cmpstr(tables(world, PFLEET__VIEW__COUNTERS, "key=host event=cache-misses"), ==,
                    "AMD 40 a1");
}

// The model "*" is a name, and must not select the others.
static void a_host_that_changes_its_cpu_is_in_each_table(World *world, const void *unused)
{
    add_host(world, "web1", XEON, 0, 1);
    add_host(world, "web1", "*", 10, 20);
    add_host(world, "web1", NULL, 20, 300);
    add_host(world, "web1", NEOVERSE, 30, 4000);
    g_assert_cmpstr(tables(world, PFLEET__VIEW__COUNTERS, "key=host event=cache-misses"), ==,
                    "Intel 1 web1, arm64 4000 web1, unknown 320 web1");
}

static void samples_without_counters_are_divided_too(World *world, const void *unused)
{
    static const char *const models[] = {XEON, EPYC};

    for (int i = 0; i < 2; i++) {
        BatchBuilder *builder = start_batch("lab", models[i], 10 * (int64_t)i);
        fixture_series(builder, "cache-misses:u", "main;walk", 1 + i, 1 + i);
        fixture_store(world->store, builder);
    }
    g_assert_cmpstr(tables(world, PFLEET__VIEW__ROWS, "key=host"), ==, "AMD 2 lab, Intel 1 lab");
}

static void a_scaled_count_is_not_added_to_a_raw_one(World *world, const void *unused)
{
    static const char *const units[] = {"count", "bytes"};

    for (int i = 0; i < 2; i++) {
        BatchBuilder *builder = start_batch("db1", XEON, 10 * (int64_t)i);
        batch_add_counter(builder, "cas_count_read", units[i])->value = i == 0 ? 10 : 640;
        fixture_store(world->store, builder);
    }
    g_assert_cmpstr(tables(world, PFLEET__VIEW__COUNTERS, "key=host event=cas_count_read"), ==,
                    "any 640 db1, any 10 db1");
}

static void add(const char *name, void (*test)(World *, const void *))
{
    g_test_add(short_printf("/meanings/%s", name).text, World, NULL, world_set_up, test,
               world_tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("each-kind-has-its-own-table", each_kind_has_its_own_table);
    add("old-days", old_days_never_mix_the_kinds);
    add("one-table", a_client_that_expects_one_table_is_warned);
    add("hosts-without-a-pmu", hosts_without_a_pmu_divide_nothing);
    add("a-host-changes-its-cpu", a_host_that_changes_its_cpu_is_in_each_table);
    add("samples-without-counters", samples_without_counters_are_divided_too);
    add("scaled-and-raw", a_scaled_count_is_not_added_to_a_raw_one);
    return g_test_run();
}
