#include "model/batch_split.h"

#include "model/batch_builder.h"
#include "model/batch_check.h"

typedef struct {
    const Pfleet__Batch *whole;
    char **strings; // by number
    size_t size_max;
    BatchSink sink;
    void *context;
} Split;

// A part that is being built, and the numbers that it has given to the whole batch's stacks.
typedef struct {
    const Split *split;
    BatchBuilder *builder;
    uint32_t *stacks;
} Part;

static uint32_t copy_function(const Part *part, uint32_t row)
{
    const Pfleet__Functions *functions = part->split->whole->functions;
    const Pfleet__Binaries *binaries = part->split->whole->binaries;
    char **strings = part->split->strings;
    uint32_t binary = functions->binary[row] - 1;
    FunctionInfo facts = {functions->kind[row],
                          strings[binaries->name[binary]],
                          strings[binaries->build_id[binary]],
                          strings[functions->name[row]],
                          functions->start[row],
                          .name_is_suffix = true};

    return batch_add_function(part->builder, &facts);
}

static uint32_t copy_stack(const Part *part, uint32_t number)
{
    const Pfleet__Stacks *stacks = part->split->whole->stacks;

    if (number != 0 && part->stacks[number] == 0) {
        uint32_t parent = copy_stack(part, stacks->parent[number - 1]);
        part->stacks[number] = batch_add_stack(
            part->builder, parent, copy_function(part, stacks->function[number - 1] - 1));
    }
    return part->stacks[number];
}

static uint32_t copy_task(const Split *split, BatchBuilder *builder, uint32_t number)
{
    const Pfleet__Tasks *tasks = split->whole->tasks;
    char **strings = split->strings;

    if (number == 0) {
        return 0;
    }
    uint32_t i = number - 1;
    TaskInfo task = {tasks->pid[i],
                     tasks->tid[i],
                     strings[tasks->comm[i]],
                     strings[tasks->exe[i]],
                     strings[tasks->build_id[i]],
                     strings[tasks->cgroup[i]]};
    return batch_add_task(builder, &task);
}

static void copy_notices(const Split *split, BatchBuilder *builder)
{
    const Pfleet__Batch *whole = split->whole;

    for (size_t i = 0; i < whole->n_notices; i++) {
        batch_add_notice(builder, split->strings[whole->notices[i]]);
    }
    for (size_t i = 0; i < whole->n_task_notices; i++) {
        batch_add_task_notice(builder, split->strings[whole->task_notices[i]],
                              copy_task(split, builder, whole->noticed_tasks[i]));
    }
}

static void copy_row(const Part *part, uint32_t series_number, const Pfleet__SampleSeries *series,
                     size_t row)
{
    const Pfleet__Sites *sites = part->split->whole->sites;
    char **strings = part->split->strings;
    SampleKey key = {.series = series_number, .stack = copy_stack(part, series->stack[row])};

    key.task = copy_task(part->split, part->builder, series->task[row]);
    if (series->site[row] != 0) {
        uint32_t i = series->site[row] - 1;
        key.site = batch_add_site(part->builder, sites->address[i], strings[sites->file[i]],
                                  sites->line[i]);
    }
    batch_add_samples(part->builder, key, series->count[row], series->weight[row]);
}

static BatchBuilder *begin_part(const Split *split, bool is_first)
{
    const Pfleet__Batch *whole = split->whole;
    const Pfleet__Host *host = whole->host;
    char **strings = split->strings;
    g_auto(GStrv) labels = g_new0(char *, host->n_label_keys + 1);

    for (size_t i = 0; i < host->n_label_keys; i++) {
        labels[i] =
            g_strconcat(strings[host->label_keys[i]], "=", strings[host->label_values[i]], NULL);
    }
    HostMetadata facts = {strings[host->name],   labels,
                          strings[host->kernel], strings[host->cpu_model],
                          host->cpu_count,       .of_command = host->of_command};
    BatchBuilder *builder =
        batch_builder_new(&facts, whole->start_ns, is_first ? whole->duration_ns : 0);

    if (is_first) {
        copy_notices(split, builder);
    }
    for (size_t i = 0; is_first && i < whole->n_counters; i++) {
        const Pfleet__Counter *from = whole->counters[i];
        Pfleet__Counter *to = batch_add_counter(builder, strings[from->event], strings[from->unit]);
        Pfleet__Counter copy = *from;
        copy.event = to->event;
        copy.unit = to->unit;
        *to = copy;
    }
    return builder;
}

// Rows are counted through all the series in turn.
static BatchBuilder *build_part(const Split *split, size_t first_row, size_t end_row)
{
    const Pfleet__Batch *whole = split->whole;
    g_autofree uint32_t *stacks = g_new0(uint32_t, whole->stacks->n_parent + 1);
    Part part = {split, begin_part(split, first_row == 0), stacks};
    size_t passed = 0;

    for (size_t i = 0; i < whole->n_samples; passed += whole->samples[i++]->n_count) {
        const Pfleet__SampleSeries *series = whole->samples[i];
        uint32_t number =
            batch_add_series(part.builder, split->strings[series->event],
                             split->strings[series->unit], first_row == 0 ? series->lost : 0);
        for (size_t row = MAX(first_row, passed); row < MIN(end_row, passed + series->n_count);
             row++) {
            copy_row(&part, number, series, row - passed);
        }
    }
    return part.builder;
}

static bool send_rows(const Split *split, size_t first_row, size_t end_row, GError **error)
{
    g_autoptr(BatchBuilder) builder = build_part(split, first_row, end_row);
    Pfleet__Batch *part = batch_builder_finish(builder);
    size_t middle = first_row + (end_row - first_row) / 2;

    part->interval_ns = split->whole->interval_ns;
    if (first_row == 0) {
        part->reported_ns = split->whole->reported_ns;
        part->n_reported_ns = split->whole->n_reported_ns;
    }
    part->capture = split->whole->capture;
    part->dropped_batches = split->whole->dropped_batches;
    part->spool_id = split->whole->spool_id;
    if (middle == first_row || pfleet__batch__get_packed_size(part) <= split->size_max) {
        return split->sink(split->context, part, error);
    }
    g_clear_pointer(&builder, batch_builder_free);
    return send_rows(split, first_row, middle, error) && send_rows(split, middle, end_row, error);
}

bool batch_split(Pfleet__Batch *batch, size_t size_max, BatchSink sink, void *context,
                 GError **error)
{
    if (pfleet__batch__get_packed_size(batch) <= size_max) {
        return sink(context, batch, error);
    }
    g_autofree ProtobufCBinaryData *pieces = batch_strings(batch);
    g_autoptr(Arena) arena = arena_new();
    g_autofree char **strings = g_new(char *, batch->strings->n_lengths + 1);
    size_t rows = 0;

    for (size_t i = 0; i <= batch->strings->n_lengths; i++) {
        strings[i] = arena_copy(arena, pieces[i].data, pieces[i].len);
    }
    for (size_t i = 0; i < batch->n_samples; i++) {
        rows += batch->samples[i]->n_count;
    }
    return send_rows(&(Split){batch, strings, size_max, sink, context}, 0, rows, error);
}
