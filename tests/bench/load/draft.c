#include "tests/bench/load/draft.h"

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

struct Draft {
    Arena *arena;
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

Draft *draft_new(uint32_t samples_max)
{
    Draft *draft = g_new0(Draft, 1);
    Arena *arena = draft->arena = arena_new();
    Tables *empty = &draft->empty;

    init_columns(arena, &pfleet__strings__descriptor, &empty->strings, ROWS_MAX);
    init_columns(arena, &pfleet__binaries__descriptor, &empty->binaries, BINARIES);
    init_columns(arena, &pfleet__functions__descriptor, &empty->functions, FUNCTIONS);
    init_columns(arena, &pfleet__stacks__descriptor, &empty->stacks, samples_max * STACK_DEPTH_MAX);
    init_columns(arena, &pfleet__sites__descriptor, &empty->sites, samples_max);
    init_columns(arena, &pfleet__tasks__descriptor, &empty->tasks, samples_max);
    init_columns(arena, &pfleet__sample_series__descriptor, &empty->series, samples_max);
    empty->strings.text.data = arena_alloc(arena, TEXT_MAX);
    draft->series = &draft->tables.series;
    draft->paths = tuple_table_new(sizeof(uint64_t), sizeof(uint64_t));
    draft->sites = tuple_table_new(sizeof(uint32_t[2]), sizeof(uint32_t[2]));
    draft->samples = tuple_table_new(sizeof(SampleKey), sizeof(SampleKey));
    return draft;
}

void draft_free(Draft *draft)
{
    tuple_table_free(draft->samples);
    tuple_table_free(draft->sites);
    tuple_table_free(draft->paths);
    arena_free(draft->arena);
    g_free(draft);
}

Pfleet__Batch *draft_begin(Draft *draft, const Code *code)
{
    Pfleet__Batch *batch = &draft->batch;

    draft->code = code;
    draft->used_count = 0;
    draft->tables = draft->empty;
    memset(&draft->numbers, 0, sizeof draft->numbers);
    tuple_table_clear(draft->paths);
    tuple_table_clear(draft->sites);
    tuple_table_clear(draft->samples);

    pfleet__batch__init(batch);
    batch->strings = &draft->tables.strings;
    batch->binaries = &draft->tables.binaries;
    batch->functions = &draft->tables.functions;
    batch->stacks = &draft->tables.stacks;
    batch->sites = &draft->tables.sites;
    batch->tasks = &draft->tables.tasks;
    batch->samples = &draft->series;
    batch->n_samples = 1;
    return batch;
}

static uint32_t add_bytes(Draft *draft, const char *text, size_t length)
{
    Pfleet__Strings *strings = &draft->tables.strings;

    memcpy(strings->text.data + strings->text.len, text, length);
    strings->text.len += length;
    PUSH(*strings, lengths, length);
    return strings->n_lengths;
}

uint32_t draft_add_string(Draft *draft, const char *text)
{
    return add_bytes(draft, text, strlen(text));
}

static uint32_t add_binary(Draft *draft, uint32_t index)
{
    const Binary *binary = &draft->code->binaries[index];
    Pfleet__Binaries *binaries = &draft->tables.binaries;

    if (draft->numbers.binaries[index] == 0) {
        PUSH(*binaries, name, draft_add_string(draft, binary->name));
        PUSH(*binaries, build_id, draft_add_string(draft, binary->build_id));
        draft->numbers.binaries[index] = binaries->n_name;
    }
    return draft->numbers.binaries[index];
}

static uint32_t add_function(Draft *draft, uint32_t index)
{
    if (draft->numbers.functions[index] == 0) {
        __builtin_prefetch(&draft->code->functions[index]);
        draft->used[draft->used_count++] = &draft->code->functions[index];
        draft->numbers.functions[index] = draft->used_count;
    }
    return draft->numbers.functions[index];
}

void draft_name_functions(Draft *draft)
{
    Pfleet__Functions *functions = &draft->tables.functions;

    for (uint32_t i = 0; i < draft->used_count; i++) {
        const Function *function = draft->used[i];
        const Function *later = draft->used[MIN(i + PREFETCH_DISTANCE, draft->used_count - 1)];
        bool is_kernel = function->binary == BINARY_KERNEL;
        __builtin_prefetch(later->name);
        __builtin_prefetch(later->name + later->name_length);
        __builtin_prefetch(later->file);
        PUSH(*functions, kind, is_kernel ? PFLEET__KIND__KERNEL : PFLEET__KIND__USER);
        PUSH(*functions, binary, add_binary(draft, function->binary));
        PUSH(*functions, name, add_bytes(draft, function->name, function->name_length));
        PUSH(*functions, start, 0);
    }
}

uint32_t draft_add_stack(Draft *draft, const Stack *stack)
{
    uint32_t known = stack->depth;

    while (known > 0 && tuple_table_find(draft->paths, &stack->paths[known - 1]) == NULL) {
        known--;
    }
    uint32_t node =
        known > 0 ? tuple_table_intern(draft->paths, &stack->paths[known - 1], NULL) + 1 : 0;
    for (; known < stack->depth; known++) {
        PUSH(draft->tables.stacks, parent, node);
        PUSH(draft->tables.stacks, function, add_function(draft, stack->functions[known]));
        node = tuple_table_intern(draft->paths, &stack->paths[known], NULL) + 1;
    }
    return node;
}

uint32_t draft_add_site(Draft *draft, uint32_t function, Site site)
{
    uint16_t *file = &draft->numbers.files[function / FUNCTIONS_PER_FILE];
    bool added = false;
    uint32_t index = tuple_table_intern(draft->sites, (uint32_t[]){function, site.address}, &added);

    if (*file == 0) {
        *file = draft_add_string(draft, draft->code->functions[function].file);
    }
    if (added) {
        PUSH(draft->tables.sites, address, site.address);
        PUSH(draft->tables.sites, file, *file);
        PUSH(draft->tables.sites, line, site.line);
    }
    return index + 1;
}

uint32_t draft_add_task(Draft *draft, uint32_t program, uint32_t pid, uint32_t tid)
{
    const char *name = draft->code->binaries[program].name;
    uint32_t *cgroup = &draft->numbers.cgroups[program];
    Pfleet__Tasks *tasks = &draft->tables.tasks;
    uint32_t binary = add_binary(draft, program) - 1;

    if (*cgroup == 0) {
        *cgroup = draft_add_string(draft, short_printf("/system.slice/%s.service", name).text);
    }
    PUSH(*tasks, pid, pid);
    PUSH(*tasks, tid, tid);
    PUSH(*tasks, comm, draft->tables.binaries.name[binary]);
    PUSH(*tasks, exe, draft->tables.binaries.name[binary]);
    PUSH(*tasks, build_id, draft->tables.binaries.build_id[binary]);
    PUSH(*tasks, cgroup, *cgroup);
    return tasks->n_pid;
}

void draft_add_sample(Draft *draft, SampleKey key, uint64_t weight)
{
    Pfleet__SampleSeries *series = draft->series;
    bool added = false;
    uint32_t row = tuple_table_intern(draft->samples, &key, &added);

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
