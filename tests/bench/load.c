#include "tests/bench/load.h"

#include "base/error.h"
#include "model/batch_check.h"
#include "tests/bench/load/sketch.h"

enum {
    CPUS = 8,
    FREQUENCY = 19,
    THREADS = 4, // of each program's lasting process
    LASTING_TASKS = PROGRAMS * THREADS,
    NEW_PIDS = 10,
    NEW_PID_PERCENT = 10, // of the samples
    PID_MAX = 4194304,
};

// What dice are for.
enum {
    FOR_SHARED_CODE,
    FOR_CODE,
    FOR_STACKS,
    FOR_NAME,
    FOR_PIDS,
    FOR_AGENT,
    FOR_PERIOD,
    FOR_COUNTERS,
    FOR_WINDOW,
};

static const struct {
    const char *event;
    double per_second;
} counters[] = {
    {"context-switches", 4e4}, {"cpu-migrations", 2e3}, {"page-faults", 1.5e4},
    {"cycles", 1.6e10},        {"instructions", 2e10},  {"cache-references", 4e8},
    {"cache-misses", 6e7},
};

typedef struct {
    ShortText name;
    const Code *code;
    Stacks stacks;
} Service;

// A sample between the drawing of its stack and of the rest.
typedef struct {
    uint32_t stack;
    uint32_t program;
    uint32_t leaf;
} Drawn;

struct Load {
    LoadOptions options;
    Arena *arena;
    Service *services;
    Sketch *sketch;

    // The parts of the current batch that are not the sketch's.
    uint64_t id[BATCH_ID_SIZE / sizeof(uint64_t)];
    Pfleet__Host host;
    uint32_t label_key;
    uint32_t label_value;
    Pfleet__Counter counters[G_N_ELEMENTS(counters)];
    Pfleet__Counter *counter_list[G_N_ELEMENTS(counters)];
};

bool name_style_parse(const char *text, NameStyle *style, GError **error)
{
    static const char *const names[] = {
        [NAMES_SERVICE] = "service", [NAMES_IP] = "ip", [NAMES_GKE] = "gke"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (strcmp(text, names[i]) == 0) {
            *style = (NameStyle)i;
            return true;
        }
    }
    return fail(error, ERROR_USAGE, "'%s' is not a naming style: use service, ip or gke", text);
}

static Dice dice_of(const Load *load, int purpose, uint64_t subject)
{
    return dice_for(dice_for((Dice){load->options.seed}, purpose), subject);
}

// Without digits, which would make a host's name ambiguous.
static ShortText service_name(uint32_t service)
{
    static const char *const names[] = {
        "shop", "cart", "search", "ads",   "mail",  "auth",   "feed",  "maps",  "chat", "video",
        "pay",  "ship", "stock",  "index", "photo", "ledger", "queue", "games", "news", "docs",
    };
    uint32_t round = service / G_N_ELEMENTS(names);
    char suffix[] = {(char)(round > 0 ? 'a' + round : 0), '\0'};

    return short_printf("%s%s", names[service % G_N_ELEMENTS(names)], suffix);
}

Load *load_new(LoadOptions options)
{
    Load *load = g_new0(Load, 1);
    uint32_t service_count = (options.hosts - 1) / LOAD_HOSTS_PER_SERVICE + 1;
    Popularity popularity = options.is_hostile ? (Popularity){2000, 1.08} : (Popularity){50, 1.35};

    load->options = options;
    load->arena = arena_new();
    load->services = g_new(Service, service_count);
    load->sketch = sketch_new(LOAD_SAMPLES_PER_BATCH, options.has_call_sites);
    const Code *shared = code_new_shared(load->arena, dice_of(load, FOR_SHARED_CODE, 0));
    for (uint32_t i = 0; i < service_count; i++) {
        Service *service = &load->services[i];
        service->name = service_name(i);
        service->code =
            code_new_service(load->arena, dice_of(load, FOR_CODE, i), shared, service->name.text);
        stacks_init(&service->stacks, dice_of(load, FOR_STACKS, i), popularity);
    }
    return load;
}

void load_free(Load *load)
{
    sketch_free(load->sketch);
    g_free(load->services);
    arena_free(load->arena);
    g_free(load);
}

static const Service *service_of(const Load *load, uint32_t host)
{
    return &load->services[host / LOAD_HOSTS_PER_SERVICE];
}

// A pool for each service. The stride gives every host other letters.
static ShortText gke_name(const Load *load, uint32_t host)
{
    Dice pool = dice_of(load, FOR_NAME, host / LOAD_HOSTS_PER_SERVICE);
    uint32_t code = (host + 1) * 104729;
    char letters[5] = "";

    for (size_t i = 0; i < 4; i++, code /= 26) {
        letters[i] = (char)('a' + code % 26);
    }
    return short_printf("gke-pool-%04x-%s", dice_below(&pool, 0x10000), letters);
}

ShortText load_host_name(const Load *load, uint32_t host)
{
    uint32_t number = host % LOAD_HOSTS_PER_SERVICE + 1;

    switch (load->options.names) {
    case NAMES_IP:
        return short_printf("ip-10-0-%u-%u", host / LOAD_HOSTS_PER_SERVICE, number);
    case NAMES_GKE:
        return gke_name(load, host);
    default:
        return short_printf("%s%u", service_of(load, host)->name.text, number);
    }
}

static void describe_host(Load *load, uint32_t number, Pfleet__Batch *batch)
{
    Pfleet__Host *host = batch->host = &load->host;

    pfleet__host__init(host);
    host->name = sketch_add_string(load->sketch, load_host_name(load, number).text);
    host->kernel = sketch_add_string(load->sketch, "6.1.0-28-amd64");
    host->cpu_model = sketch_add_string(load->sketch, "AMD EPYC 7R13 Processor");
    host->cpu_count = CPUS;
    host->version = sketch_add_string(load->sketch, PFLEET_VERSION);
    if (load->options.names == NAMES_SERVICE) {
        load->label_key = sketch_add_string(load->sketch, "service");
        load->label_value = sketch_add_string(load->sketch, service_of(load, number)->name.text);
        host->label_keys = &load->label_key;
        host->label_values = &load->label_value;
        host->n_label_keys = host->n_label_values = 1;
    }
}

static void stamp(Load *load, uint32_t host, int64_t start_ns, Dice *dice, Pfleet__Batch *batch)
{
    Dice agent = dice_of(load, FOR_AGENT, host);

    load->id[0] = dice_roll(dice);
    load->id[1] = dice_roll(dice);
    batch->id = (ProtobufCBinaryData){BATCH_ID_SIZE, (uint8_t *)load->id};
    batch->start_ns = start_ns;
    batch->duration_ns = LOAD_INTERVAL_NS - NS_PER_MS + dice_below(dice, 2 * NS_PER_MS);
    batch->interval_ns = LOAD_INTERVAL_NS;
    batch->instance = dice_roll(&agent);
    batch->boot_id = dice_roll(&agent) >> 16;
    batch->booted_ns = (INT64_C(1700000000) + dice_below(&agent, 10000000)) * NS_PER_SECOND;
}

// Each host has its own level of each counter, and each window strays from it.
static void add_counters(Load *load, uint32_t host, Dice *dice, Pfleet__Batch *batch)
{
    Dice level = dice_of(load, FOR_COUNTERS, host);
    uint32_t unit = sketch_add_string(load->sketch, "count");

    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        Pfleet__Counter *counter = load->counter_list[i] = &load->counters[i];
        double per_second =
            counters[i].per_second * dice_between(&level, 0.5, 1.5) * dice_between(dice, 0.8, 1.2);
        pfleet__counter__init(counter);
        counter->event = sketch_add_string(load->sketch, counters[i].event);
        counter->unit = unit;
        counter->value = counter->raw =
            (uint64_t)(per_second * (double)batch->duration_ns / NS_PER_SECOND);
        counter->enabled_ns = counter->running_ns =
            CPUS * batch->duration_ns + dice_below(dice, 100000);
    }
    batch->counters = load->counter_list;
    batch->n_counters = G_N_ELEMENTS(counters);
}

static uint64_t period_ns(const Load *load, uint32_t host, int64_t start_ns)
{
    Dice dice = dice_for(dice_of(load, FOR_PERIOD, host), start_ns / NS_PER_HOUR);
    double offset = dice_between(&dice, 0.01, 0.03);

    offset *= dice_below(&dice, 2) == 0 ? 1 : -1;
    return (uint64_t)((double)NS_PER_SECOND / FREQUENCY * (1 + offset));
}

// Task t runs program t % PROGRAMS. The threads of the lasting processes come first, and then the
// window's new processes.
static uint32_t draw_task(Dice *dice, uint32_t program)
{
    if (dice_below(dice, 100) >= NEW_PID_PERCENT) {
        return program + PROGRAMS * dice_below(dice, THREADS);
    }
    uint32_t choices = (NEW_PIDS - program + PROGRAMS - 1) / PROGRAMS;
    return LASTING_TASKS + program + PROGRAMS * dice_below(dice, choices);
}

static uint32_t add_task(Load *load, uint32_t host, int64_t start_ns, uint32_t task)
{
    enum {
        LASTING_PID_MAX = 4000,
        PID_STEP = 7, // other processes take the pids between
    };
    Dice dice = dice_of(load, FOR_PIDS, host);
    uint32_t program = task % PROGRAMS;
    uint32_t pid = 500 + dice_below(&dice, 3000) + 100 * program;

    if (task < LASTING_TASKS) {
        return sketch_add_task(load->sketch, program, pid, pid + task / PROGRAMS);
    }
    uint64_t serial = dice_below(&dice, PID_MAX) + start_ns / LOAD_INTERVAL_NS * NEW_PIDS + task;
    dice = dice_for(dice, serial);
    pid = LASTING_PID_MAX +
          (serial * PID_STEP + dice_below(&dice, PID_STEP)) % (PID_MAX - LASTING_PID_MAX);
    return sketch_add_task(load->sketch, program, pid, pid);
}

// All stacks come first, so that the strings lie in an agent's order.
static void add_samples(Load *load, uint32_t host, Dice *dice, Pfleet__Batch *batch)
{
    const Service *service = service_of(load, host);
    uint64_t weight = period_ns(load, host, batch->start_ns);
    uint32_t tasks[LASTING_TASKS + NEW_PIDS] = {0};
    Drawn drawn[LOAD_SAMPLES_PER_BATCH];
    Stack stack;

    for (size_t i = 0; i < G_N_ELEMENTS(drawn); i++) {
        stacks_draw(&service->stacks, dice, &stack);
        drawn[i] = (Drawn){sketch_add_stack(load->sketch, &stack), stack.program,
                           stack.functions[stack.depth - 1]};
    }
    sketch_name_functions(load->sketch);
    batch->samples[0]->event = sketch_add_string(load->sketch, "cpu-clock");
    batch->samples[0]->unit = sketch_add_string(load->sketch, "ns");
    for (size_t i = 0; i < G_N_ELEMENTS(drawn); i++) {
        uint32_t task = draw_task(dice, drawn[i].program);
        Site site = function_draw_site(&service->code->functions[drawn[i].leaf], dice);
        if (tasks[task] == 0) {
            tasks[task] = add_task(load, host, batch->start_ns, task);
        }
        SampleKey key = {1, tasks[task], drawn[i].stack,
                         sketch_add_site(load->sketch, drawn[i].leaf, site)};
        sketch_add_sample(load->sketch, key, weight);
    }
}

Pfleet__Batch *load_batch(Load *load, uint32_t host, int64_t start_ns)
{
    Pfleet__Batch *batch = sketch_begin(load->sketch, service_of(load, host)->code);
    Dice dice = dice_for(dice_of(load, FOR_WINDOW, host), start_ns);

    stamp(load, host, start_ns, &dice, batch);
    describe_host(load, host, batch);
    add_samples(load, host, &dice, batch);
    add_counters(load, host, &dice, batch);
    return batch;
}
