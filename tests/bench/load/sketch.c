#include "tests/bench/load/sketch.h"

#include "base/tuple_table.h"

enum {
    ROWS_MAX = 2 * FUNCTIONS, // of any table but the stacks
    TEXT_MAX = 256 * ROWS_MAX,
    PREFETCH_DISTANCE = 16,
};

#define PUSH(message, field, value) ((message).field[(message).n_##field++] = (value))

// The batch's numbers for what it has so far; 0 for the rest.
typedef struct {
    uint32_t binaries[BINARIES];
    uint16_t functions[FUNCTIONS];
    uint16_t files[FUNCTIONS / FUNCTIONS_PER_FILE];
    uint32_t cgroups[PROGRAMS];
} Numbers;

typedef struct {
    Pfleet__Strings strings;
    Pfleet__Binaries binaries;
    Pfleet__Functions functions;
    Pfleet__Stacks stacks;
    Pfleet__Sites sites;
    Pfleet__Tasks tasks;
    Pfleet__SampleSeries series;
} Tables;

struct Sketch {
    Arena *arena;
    bool has_call_sites;
    const Code *code;
    Pfleet__Batch batch;
    Pfleet__SampleSeries *series;
    Tables empty;
    Tables tables;
    Numbers numbers;
    const Function *used[FUNCTIONS];
    uint32_t used_count;
    TupleTable *paths;
    TupleTable *sites;
    TupleTable *samples;
};

// Gives each repeated field of a message room for this many numbers.
static void init_columns(Arena *arena, const ProtobufCMessageDescriptor *descriptor, void *message,
                         size_t rows)
{
    protobuf_c_message_init(descriptor, message);
    for (unsigned i = 0; i < descriptor->n_fields; i++) {
        if (descriptor->fields[i].label == PROTOBUF_C_LABEL_REPEATED) {
            G_STRUCT_MEMBER(void *, message, descriptor->fields[i].offset) =
                arena_alloc(arena, rows * sizeof(uint64_t));
        }
    }
}

Sketch *sketch_new(uint32_t samples_max, bool has_call_sites)
{
    Sketch *sketch = g_new0(Sketch, 1);
    Arena *arena = sketch->arena = arena_new();
    Tables *empty = &sketch->empty;

    init_columns(arena, &pfleet__strings__descriptor, &empty->strings, ROWS_MAX);
    init_columns(arena, &pfleet__binaries__descriptor, &empty->binaries, BINARIES);
    init_columns(arena, &pfleet__functions__descriptor, &empty->functions, FUNCTIONS);
    init_columns(arena, &pfleet__stacks__descriptor, &empty->stacks, samples_max * STACK_DEPTH_MAX);
    init_columns(arena, &pfleet__sites__descriptor, &empty->sites, samples_max * STACK_DEPTH_MAX);
    init_columns(arena, &pfleet__tasks__descriptor, &empty->tasks, samples_max);
    init_columns(arena, &pfleet__sample_series__descriptor, &empty->series, samples_max);
    empty->strings.text.data = arena_alloc(arena, TEXT_MAX);
    sketch->has_call_sites = has_call_sites;
    sketch->series = &sketch->tables.series;
    sketch->paths = tuple_table_new(sizeof(uint64_t), sizeof(uint64_t));
    sketch->sites = tuple_table_new(sizeof(uint32_t[3]), sizeof(uint32_t[3]));
    sketch->samples = tuple_table_new(sizeof(SampleKey), sizeof(SampleKey));
    return sketch;
}

void sketch_free(Sketch *sketch)
{
    tuple_table_free(sketch->samples);
    tuple_table_free(sketch->sites);
    tuple_table_free(sketch->paths);
    arena_free(sketch->arena);
    g_free(sketch);
}

Pfleet__Batch *sketch_begin(Sketch *sketch, const Code *code)
{
    Pfleet__Batch *batch = &sketch->batch;

    sketch->code = code;
    sketch->used_count = 0;
    sketch->tables = sketch->empty;
    memset(&sketch->numbers, 0, sizeof sketch->numbers);
    tuple_table_clear(sketch->paths);
    tuple_table_clear(sketch->sites);
    tuple_table_clear(sketch->samples);

    pfleet__batch__init(batch);
    batch->strings = &sketch->tables.strings;
    batch->binaries = &sketch->tables.binaries;
    batch->functions = &sketch->tables.functions;
    batch->stacks = &sketch->tables.stacks;
    batch->sites = &sketch->tables.sites;
    batch->tasks = &sketch->tables.tasks;
    batch->samples = &sketch->series;
    batch->n_samples = 1;
    return batch;
}

static uint32_t add_bytes(Sketch *sketch, const char *text, size_t length)
{
    Pfleet__Strings *strings = &sketch->tables.strings;

    memcpy(strings->text.data + strings->text.len, text, length);
    strings->text.len += length;
    PUSH(*strings, lengths, length);
    return strings->n_lengths;
}

uint32_t sketch_add_string(Sketch *sketch, const char *text)
{
    return add_bytes(sketch, text, strlen(text));
}

static uint32_t add_binary(Sketch *sketch, uint32_t index)
{
    const Binary *binary = &sketch->code->binaries[index];
    Pfleet__Binaries *binaries = &sketch->tables.binaries;

    if (sketch->numbers.binaries[index] == 0) {
        PUSH(*binaries, name, sketch_add_string(sketch, binary->name));
        PUSH(*binaries, build_id, sketch_add_string(sketch, binary->build_id));
        sketch->numbers.binaries[index] = binaries->n_name;
    }
    return sketch->numbers.binaries[index];
}

static uint32_t add_function(Sketch *sketch, uint32_t index)
{
    if (sketch->numbers.functions[index] == 0) {
        __builtin_prefetch(&sketch->code->functions[index]);
        sketch->used[sketch->used_count++] = &sketch->code->functions[index];
        sketch->numbers.functions[index] = sketch->used_count;
    }
    return sketch->numbers.functions[index];
}

void sketch_name_functions(Sketch *sketch)
{
    Pfleet__Functions *functions = &sketch->tables.functions;

    for (uint32_t i = 0; i < sketch->used_count; i++) {
        const Function *function = sketch->used[i];
        const Function *later = sketch->used[MIN(i + PREFETCH_DISTANCE, sketch->used_count - 1)];
        bool is_kernel = function->binary == BINARY_KERNEL;
        __builtin_prefetch(later->name);
        __builtin_prefetch(later->name + later->name_length);
        __builtin_prefetch(later->file);
        PUSH(*functions, kind, is_kernel ? PFLEET__KIND__KERNEL : PFLEET__KIND__USER);
        PUSH(*functions, binary, add_binary(sketch, function->binary));
        PUSH(*functions, name, add_bytes(sketch, function->name, function->name_length));
        PUSH(*functions, start, 0);
        if (sketch->has_call_sites) {
            PUSH(*functions, start_line, is_kernel ? 0 : function->line);
        }
    }
}

// A function calls each of its callees from one line. Callers have no addresses, since they have
// names, and those in the kernel have no lines either.
static uint32_t add_call_site(Sketch *sketch, const Stack *stack, uint32_t depth)
{
    if (depth == 0) {
        return 0;
    }
    uint32_t caller = stack->functions[depth - 1];
    const Function *function = &sketch->code->functions[caller];
    Dice dice = dice_for((Dice){caller}, stack->functions[depth]);

    return function->binary == BINARY_KERNEL
               ? 0
               : sketch_add_site(sketch, caller,
                                 (Site){0, function_draw_site(function, &dice).line});
}

uint32_t sketch_add_stack(Sketch *sketch, const Stack *stack)
{
    uint32_t known = stack->depth;

    while (known > 0 && tuple_table_find(sketch->paths, &stack->paths[known - 1]) == NULL) {
        known--;
    }
    uint32_t node =
        known > 0 ? tuple_table_intern(sketch->paths, &stack->paths[known - 1], NULL) + 1 : 0;
    for (; known < stack->depth; known++) {
        PUSH(sketch->tables.stacks, parent, node);
        PUSH(sketch->tables.stacks, function, add_function(sketch, stack->functions[known]));
        if (sketch->has_call_sites) {
            PUSH(sketch->tables.stacks, call_site, add_call_site(sketch, stack, known));
        }
        node = tuple_table_intern(sketch->paths, &stack->paths[known], NULL) + 1;
    }
    return node;
}

uint32_t sketch_add_site(Sketch *sketch, uint32_t function, Site site)
{
    uint16_t *file = &sketch->numbers.files[function / FUNCTIONS_PER_FILE];
    bool added = false;
    uint32_t index =
        tuple_table_intern(sketch->sites, (uint32_t[]){function, site.address, site.line}, &added);

    if (*file == 0) {
        *file = sketch_add_string(sketch, sketch->code->functions[function].file);
    }
    if (added) {
        PUSH(sketch->tables.sites, address, site.address);
        PUSH(sketch->tables.sites, file, *file);
        PUSH(sketch->tables.sites, line, site.line);
    }
    return index + 1;
}

uint32_t sketch_add_task(Sketch *sketch, uint32_t program, uint32_t pid, uint32_t tid)
{
    const char *name = sketch->code->binaries[program].name;
    uint32_t *cgroup = &sketch->numbers.cgroups[program];
    Pfleet__Tasks *tasks = &sketch->tables.tasks;
    uint32_t binary = add_binary(sketch, program) - 1;

    if (*cgroup == 0) {
        *cgroup = sketch_add_string(sketch, short_printf("/system.slice/%s.service", name).text);
    }
    PUSH(*tasks, pid, pid);
    PUSH(*tasks, tid, tid);
    PUSH(*tasks, comm, sketch->tables.binaries.name[binary]);
    PUSH(*tasks, exe, sketch->tables.binaries.name[binary]);
    PUSH(*tasks, build_id, sketch->tables.binaries.build_id[binary]);
    PUSH(*tasks, cgroup, *cgroup);
    return tasks->n_pid;
}

void sketch_add_sample(Sketch *sketch, SampleKey key, uint64_t weight)
{
    Pfleet__SampleSeries *series = sketch->series;
    bool added = false;
    uint32_t row = tuple_table_intern(sketch->samples, &key, &added);

    if (added) {
        PUSH(*series, task, key.task);
        PUSH(*series, stack, key.stack);
        PUSH(*series, site, key.site);
        PUSH(*series, count, 0);
        PUSH(*series, weight, 0);
    }
    series->count[row]++;
    series->weight[row] += weight;
}
