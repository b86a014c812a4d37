#include "tests/support/fuzz_scene.h"

#include <unistd.h>

#include "query/reply/reply_check.h"

BatchBuilder *scene_batch(int variant)
{
    HostMetadata host = {variant % 2 ? "web1" : "db1", (char *[]){"service=shop", NULL}, "6.1",
                         "EPYC", 2};
    BatchBuilder *builder = batch_builder_new(&host, FIXTURE_NOON_NS + variant * 10 * NS_PER_SECOND,
                                              10 * NS_PER_SECOND);
    const FunctionInfo frames[] = {
        {PFLEET__KIND__TRUNCATED, .name = "[truncated]"},
        {PFLEET__KIND__USER, "shop", "ab12", "main"},
        {PFLEET__KIND__INLINED, "shop", "ab12", "total"},
        {PFLEET__KIND__USER, "libc.so.6", "cd34", NULL, 0x1200},
        {PFLEET__KIND__KERNEL, "[kernel.kallsyms]", NULL, "schedule"},
    };
    TaskInfo task = {7, 8 + variant, "shop", "shop", "ab12", "/system.slice/shop.service"};
    SampleKey key = {batch_add_series(builder, "cpu-clock", "ns", variant),
                     batch_add_task(builder, &task)};

    for (size_t i = variant % 2; i < G_N_ELEMENTS(frames); i++) {
        key.stack = batch_add_stack(builder, key.stack, batch_add_function(builder, &frames[i]));
        key.site = batch_add_site(builder, 0x1000 + i + variant, "shop.c", 10 + i);
        batch_add_samples(builder, key, i + 1, 1000 * (i + 1) + variant);
    }
    for (const char *const *event = (const char *[]){"cycles", "instructions", NULL}; *event;
         event++) {
        Pfleet__Counter *counter = batch_add_counter(builder, *event, "count");
        counter->value = counter->enabled_ns = 2000;
        counter->raw = counter->running_ns = 1000;
    }
    batch_add_notice(builder, "a notice");
    return builder;
}

Store *scene_store(const char *path)
{
    unlink(path);
    Store *store = store_open(path, STORE_RECORDING, NULL);

    for (int variant = 0; variant < 3; variant++) {
        BatchBuilder *builder = scene_batch(variant);
        fixture_series(builder, "hist:calls", variant > 0 ? "1024 read EAGAIN" : "no bin", 2, 2050);
        fixture_store(store, builder);
    }
    return store;
}

Pfleet__Query **scene_queries(Arena *arena)
{
    Pfleet__Query *queries[] = {
        fixture_query(arena, PFLEET__VIEW__ROWS, "key=pid key=sym key=srcline children=1 top=3"),
        fixture_query(arena, PFLEET__VIEW__ROWS,
                      "key=time key=label.service unit=shop* focus=main"),
        fixture_query(arena, PFLEET__VIEW__STACKS, "key=comm event=cpu-clock since=0 until=60"),
        fixture_query(arena, PFLEET__VIEW__COUNTERS, "key=host event=ipc event=cycles"),
        fixture_query(arena, PFLEET__VIEW__CALLERS, "function=schedule"),
        fixture_query(arena, PFLEET__VIEW__HOSTS, "host=web*"),
        fixture_query(arena, PFLEET__VIEW__HISTOGRAMS, "key=time key=comm event=calls top=1"),
        NULL,
    };

    return (Pfleet__Query **)arena_copy(arena, queries, sizeof queries);
}

bool scene_ask(Store *store, const Pfleet__Query *query)
{
    QuerySetting setting = {.now_ns = FIXTURE_NOON_NS + NS_PER_MINUTE};
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    const Pfleet__Reply *reply = query_answer(store, query, &setting, arena, &error);

    g_assert((reply == NULL) == (error != NULL));
    if (reply != NULL) {
        g_autoptr(GBytes) packed = message_pack(&reply->base);
        Pfleet__Reply *received =
            message_unpack(arena, &pfleet__reply__descriptor, g_bytes_get_data(packed, NULL),
                           g_bytes_get_size(packed), NULL);
        g_assert(received != NULL && reply_check(received, arena, NULL));
    }
    return reply != NULL;
}

void scene_add_seed(char **argv, GBytes *seed)
{
    g_autoptr(GBytes) bytes = seed;
    g_autofree char *path =
        g_strdup_printf("%s/seed-%08x", argv[g_strv_length(argv) - 1], g_bytes_hash(bytes));

    g_file_set_contents(path, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes), NULL);
}
