// The model's random batches and queries. g_test's seed decides them.
#include "tests/support/store_fixture.h"
#include "tests/support/store_model.h"

#define PICK(array) (array)[g_test_rand_int_range(0, G_N_ELEMENTS(array))]
#define CONTAINER "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static const char *const events[] = {"cpu-clock", "cycles:u"};

static const FunctionInfo functions[] = {
    {PFLEET__KIND__USER, "app", "aa", "main"},
    {PFLEET__KIND__USER, "app", "aa", "main", .language = "native"},
    {PFLEET__KIND__USER, "app.py", "", "parse", .language = "python"},
    {PFLEET__KIND__USER, "other", "", "parse", .language = "unknown"},
    {PFLEET__KIND__JIT, "[jit]", "", "paint", .language = "java"},
    {PFLEET__KIND__USER, "app", "aa", "parse"},
    {PFLEET__KIND__USER, "app", "bb", "parse"},
    {PFLEET__KIND__USER, "libc.so", "cc", "memcpy"},
    {PFLEET__KIND__KERNEL, "[kernel.kallsyms]", "", "memcpy"},
    {PFLEET__KIND__INLINED, "app", "aa", "peek"},
    {PFLEET__KIND__INLINED, "app", "aa", "parse"},
    {PFLEET__KIND__JIT, "[jit]", "", "render"},
    {PFLEET__KIND__USER, "libz.so", "d1", "", 0x1f0},
    {PFLEET__KIND__USER, "libz.so", "d2", "", 0x1f0},
    {PFLEET__KIND__USER, "libz.so", "d1", ""},
};

static const FunctionInfo truncated = {PFLEET__KIND__TRUNCATED, "", "", "[truncated]"};

static const char *const of_acme[] = {"label.tenant", "acme", NULL};
static const char *const of_shop[] = {"service", "shop", "label.tenant", "zeta", NULL};

// The last two have labels.
static const ModelSample tasks[] = {
    {.task = {10, 10, "app", "app", "aa", "/system.slice/app.service"},
     "",
     "app.service",
     "app",
     ""},
    {.task = {10, 11, "worker", "app", "aa", "/system.slice/app.service"},
     "",
     "app.service",
     "app",
     ""},
    {.task = {4000000, 9, "app", "tool", "bb", "/docker/" CONTAINER}, CONTAINER, "", "", ""},
    {.task = {0, 0, "swapper", "", "", ""}, "", "", "", ""},
    {.task = {0, 0, "", "", "", ""}, "", "", "", ""},
    {.task = {12, 12,
              "\x1f"
              "1:a",
              "tool", "bb", "/", of_acme},
     "",
     "",
     "",
     "acme"},
    {.task = {13, 13, "app", "app", "aa", "/system.slice/app.service", of_shop},
     "",
     "app.service",
     "shop",
     "zeta"},
};

static uint32_t below(int32_t end)
{
    return (uint32_t)g_test_rand_int_range(0, end);
}

// A caller has an address only if it has no name.
static ModelSite random_site(const FunctionInfo *function, bool is_leaf)
{
    static const char *const files[] = {"a.c", "b.c", ""};
    bool has_address = is_leaf || function->name[0] == '\0';

    if (below(4) == 0) {
        return (ModelSite){.file = ""};
    }
    return (ModelSite){has_address * (1 + below(3)) * UINT64_C(0x5000000000000001), PICK(files),
                       below(3)};
}

// A batch as the first release sent it has no labels of processes, and no lines of callers.
static ModelSample random_sample(bool is_of_first_release)
{
    static const uint64_t periods[] = {1000, 1000, 1000, 0, 77, UINT64_MAX / 5};
    ModelSample sample = tasks[below((int32_t)G_N_ELEMENTS(tasks) - 2 * is_of_first_release)];

    sample.event = PICK(events);
    sample.depth = 1 + below(below(MODEL_DEPTH_MAX) + 1);
    for (size_t i = 0; i < sample.depth; i++) {
        bool is_leaf = i + 1 == sample.depth;
        sample.stack[i] = i == 0 && below(5) == 0 ? truncated : PICK(functions);
        sample.stack[i].start_line = is_of_first_release ? 0 : below(3);
        sample.sites[i] = is_leaf || !is_of_first_release ? random_site(&sample.stack[i], is_leaf)
                                                          : (ModelSite){.file = ""};
    }
    sample.count = 1 + below(4);
    sample.weight = sample.count * PICK(periods) + (below(4) == 0);
    return sample;
}

static int64_t batch_second(void)
{
    return below(MODEL_DAYS) * 86400 + below(2) * 3600 + below(2) * 300 + below(9) * 10;
}

int64_t model_second_random(void)
{
    static const int64_t grains[] = {1, 60, 300, 3600, 86400};
    int64_t grain = PICK(grains);

    return (batch_second() + 43200) / grain * grain - 43200 + below(2) * grain;
}

ModelBatch model_batch_random(void)
{
    static const char *const hosts[] = {"web1", "web2",    "web3",   "web4",
                                        "db1",  "cache-a", "cache-b"};
    static const char *const zones[] = {"east", "west", ""};
    static const char *const kernels[] = {"6.1", "5.10"};
    bool is_of_first_release = below(3) == 0;
    ModelBatch batch = {
        .host = PICK(hosts),
        .zone = PICK(zones),
        .service = below(8) == 0 ? "store" : "",
        .tenant = below(3) == 0 ? "acme" : "",
        .kernel = PICK(kernels),
        .start_ns = FIXTURE_NOON_NS + batch_second() * NS_PER_SECOND,
        .duration_ns = below(4) * 5 * NS_PER_SECOND,
        .sample_count = below(MODEL_SAMPLES_MAX),
        .counter_count = below(8) > 0 ? 2 : below(2),
        .lost = below(3),
    };

    for (size_t i = 0; i < batch.counter_count; i++) {
        batch.counters[i].status = below(8) > 0 ? PFLEET__STATUS__COUNTED : below(3);
        batch.counters[i].value = below(20) > 0 ? below(1000) : UINT64_MAX - below(2);
    }

    for (size_t i = 0; i < batch.sample_count; i++) {
        batch.samples[i] = random_sample(is_of_first_release);
    }
    return batch;
}

static GStrv list_labels(const ModelBatch *batch)
{
    const char *labels[][2] = {
        {"zone", batch->zone}, {"service", batch->service}, {"tenant", batch->tenant}};
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();

    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        if (labels[i][1][0] != '\0') {
            g_strv_builder_add(list, short_printf("%s=%s", labels[i][0], labels[i][1]).text);
        }
    }
    return g_strv_builder_end(list);
}

static void add_sample(BatchBuilder *builder, const ModelSample *sample)
{
    SampleKey key = {.series = sample->event == events[0] ? 1 : 2};

    if (sample->task.comm[0] != '\0') {
        key.task = batch_add_task(builder, &sample->task);
    }
    for (size_t i = 0; i < sample->depth; i++) {
        const ModelSite *site = &sample->sites[i];
        uint32_t function = batch_add_function(builder, &sample->stack[i]);
        key.stack = batch_add_call(builder, key.stack, key.site, function);
        key.site = site->address != 0 || site->file[0] != '\0' || site->line != 0
                       ? batch_add_site(builder, site->address, site->file, site->line)
                       : 0;
    }
    batch_add_samples(builder, key, sample->count, sample->weight);
}

BatchBuilder *model_batch_build(const ModelBatch *batch)
{
    g_auto(GStrv) labels = list_labels(batch);
    HostMetadata host = {batch->host, labels, batch->kernel, "Z80"};
    BatchBuilder *builder = batch_builder_new(&host, batch->start_ns, batch->duration_ns);

    // One without a duration stands for a later part of a split batch.
    batch_builder_finish(builder)->interval_ns = batch->duration_ns == 0 ? 10 * NS_PER_SECOND : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        batch_add_series(builder, events[i], "ns", batch->lost);
    }
    for (size_t i = 0; i < batch->counter_count; i++) {
        Pfleet__Counter *counter =
            batch_add_counter(builder, i == 0 ? "instructions" : "cycles", "count");
        counter->status = batch->counters[i].status;
        counter->value = batch->counters[i].value;
        counter->raw = counter->value / 2;
        counter->enabled_ns = batch->duration_ns;
        counter->running_ns = batch->duration_ns / 2;
    }
    for (size_t i = 0; i < batch->sample_count; i++) {
        add_sample(builder, &batch->samples[i]);
    }
    return builder;
}

// Each list has first what counters know, then what summaries know, then the rest.
char *model_query_random(Pfleet__View view)
{
    static const char *const keys[] = {
        "host",    "kernel",    "cpu_model",   "time",         "label.zone",  "comm",
        "dso",     "sym",       "dso key=sym", "dso key=sym",  "dso key=sym", "comm",
        "service", "language",  "unit",        "label.tenant", "address",     "srcline",
        "pid",     "tid",       "exe",         "build_id",     "srcline",     "srcfile",
        "cgroup",  "container",
    };
    static const char *const narrowings[] = {
        "host=web*",
        "host=db1,cache-b",
        "label.zone=east",
        "kernel=6.*",
        "cpu_model=Z80",
        "comm=app",
        "dso=lib*",
        "sym=parse,mem*",
        "dso=[kernel.kallsyms]",
        "sym=*+0x1f0",
        "comm=nobody",
        "host=web*",
        "service=app,store",
        "language=python,kernel",
        "unit=app.service",
        "label.tenant=acme",
        "address=0x5*",
        "pid=10",
        "tid=0,9",
        "exe=app",
        "build_id=bb",
        "srcline=a.c:1",
        "srcfile=?.c",
        "cgroup=/docker/*",
        "container=0*",
        "focus=peek",
        "focus=parse",
    };
    static const char *const counters[] = {"instructions", "cycles", "ipc"};
    static const char *const roots[] = {"parse", "m*", "peek"};
    static const int buckets[] = {10, 60, 600, 3600, 86400};
    bool is_call_graph = view == PFLEET__VIEW__CALLERS || view == PFLEET__VIEW__CALLEES;
    bool has_samples = view != PFLEET__VIEW__COUNTERS && view != PFLEET__VIEW__HOSTS;
    int32_t choices = !has_samples ? 5 : below(2) == 0 ? 15 : INT32_MAX;
    int64_t ends[] = {model_second_random(), model_second_random()};
    GString *words = g_string_new(NULL);

    g_string_printf(words, "event=%s bucket=%d children=%u lines=%u",
                    view != PFLEET__VIEW__COUNTERS ? PICK(events) : PICK(counters), PICK(buckets),
                    below(2), view == PFLEET__VIEW__STACKS && below(2));
    for (size_t i = is_call_graph ? 0 : below(4); i > 0; i--) {
        const char *key = keys[below(MIN(choices, (int32_t)G_N_ELEMENTS(keys)))];
        g_autofree char *word = g_strconcat(" key=", key, NULL);
        bool is_repeat =
            strstr(words->str, word) != NULL ||
            (strchr(key, ' ') && (strstr(words->str, "key=dso") || strstr(words->str, "key=sym")));
        g_string_append(words, is_repeat ? "" : word);
    }
    for (size_t i = below(5) / 2; i > 0; i--) {
        g_string_append_printf(words, " %s",
                               narrowings[below(MIN(choices, (int32_t)G_N_ELEMENTS(narrowings)))]);
    }
    g_string_append_printf(
        words, " since=%d until=%d", below(3) > 0 ? (int)MIN(ends[0], ends[1]) : -43200,
        below(3) > 0 ? (int)MAX(ends[0], ends[1]) + (ends[0] == ends[1]) : 259200);
    if (is_call_graph) {
        g_string_append_printf(words, " function=%s", PICK(roots));
    }
    return g_string_free(words, false);
}
