#include "model/batch_split.h"

#include "model/batch_check.h"
#include "model/batch_reader.h"

typedef struct {
    const Pfleet__Batch *whole;
    BatchReader *reader;
    HostMetadata host;
    size_t size_max;
    BatchSink sink;
    void *context;
} BatchSplit;

// A part that is being built, and the numbers that it has given to the whole batch's stacks.
typedef struct {
    const Pfleet__Batch *whole;
    BatchReader *reader;
    BatchBuilder *builder;
    uint32_t *stacks;
} BatchPart;

static const char *string_at(const BatchPart *part, uint32_t number)
{
    return batch_reader_string(part->reader, number);
}

static uint32_t copy_site(const BatchPart *part, uint32_t number)
{
    const Pfleet__Sites *sites = part->whole->sites;

    return number == 0
               ? 0
               : batch_add_site(part->builder, sites->address[number - 1],
                                string_at(part, sites->file[number - 1]), sites->line[number - 1]);
}

static uint32_t copy_stack(const BatchPart *part, uint32_t number)
{
    const Pfleet__Stacks *stacks = part->whole->stacks;

    if (number != 0 && part->stacks[number] == 0) {
        uint32_t parent = copy_stack(part, stacks->parent[number - 1]);
        uint32_t call_site = copy_site(part, OPTIONAL_CELL(stacks, call_site, number - 1));
        FunctionInfo function = batch_reader_function(part->reader, stacks->function[number - 1]);
        part->stacks[number] = batch_add_call(part->builder, parent, call_site,
                                              batch_add_function(part->builder, &function));
    }
    return part->stacks[number];
}

static uint32_t copy_task(const BatchPart *part, uint32_t number)
{
    TaskInfo task = batch_reader_task(part->reader, number);

    return number == 0 ? 0 : batch_add_task(part->builder, &task);
}

static void copy_notices(const BatchPart *part)
{
    const Pfleet__Batch *whole = part->whole;

    for (size_t i = 0; i < whole->n_notices; i++) {
        batch_add_notice(part->builder, string_at(part, whole->notices[i]));
    }
    for (size_t i = 0; i < whole->n_task_notices; i++) {
        batch_add_task_notice(part->builder, string_at(part, whole->task_notices[i]),
                              copy_task(part, whole->noticed_tasks[i]));
    }
}

static void copy_counters(const BatchPart *part)
{
    for (size_t i = 0; i < part->whole->n_counters; i++) {
        Pfleet__Counter copy = *part->whole->counters[i];
        Pfleet__Counter *added = batch_add_counter(part->builder, string_at(part, copy.event),
                                                   string_at(part, copy.unit));
        copy.event = added->event;
        copy.unit = added->unit;
        *added = copy;
    }
}

// Rows are counted through all the series in turn.
static void copy_rows(const BatchPart *part, size_t first_row, size_t end_row)
{
    const Pfleet__Batch *whole = part->whole;
    size_t passed = 0;

    for (size_t i = 0; i < whole->n_samples; passed += whole->samples[i++]->n_count) {
        const Pfleet__SampleSeries *series = whole->samples[i];
        SampleKey key = {.series = batch_add_series(part->builder, string_at(part, series->event),
                                                    string_at(part, series->unit),
                                                    first_row == 0 ? series->lost : 0)};
        if (series->is_gauge) {
            batch_mark_gauge(part->builder, key.series);
        }
        for (size_t row = MAX(first_row, passed) - passed;
             row < series->n_count && passed + row < end_row; row++) {
            key.stack = copy_stack(part, series->stack[row]);
            key.task = copy_task(part, series->task[row]);
            key.site = copy_site(part, series->site[row]);
            batch_add_samples(part->builder, key, series->count[row], series->weight[row]);
        }
    }
}

static BatchBuilder *build_part(const BatchSplit *split, size_t first_row, size_t end_row)
{
    const Pfleet__Batch *whole = split->whole;
    g_autofree uint32_t *stacks = g_new0(uint32_t, whole->stacks->n_parent + 1);
    BatchPart part = {whole, split->reader, batch_builder_new(&split->host, 0, 0), stacks};

    if (first_row == 0) {
        copy_notices(&part);
        copy_counters(&part);
    }
    copy_rows(&part, first_row, end_row);
    return part.builder;
}

// A part starts as a copy of the whole, so a field that refers to no table needs no code here.
static Pfleet__Batch with_tables_of(const Pfleet__Batch *whole, const Pfleet__Batch *built)
{
    Pfleet__Batch part = *whole;

#define TAKE_LIST(field) (part.field = built->field, part.n_##field = built->n_##field)
    part.id = built->id;
    part.host = built->host;
    part.strings = built->strings;
    part.binaries = built->binaries;
    part.functions = built->functions;
    part.stacks = built->stacks;
    part.sites = built->sites;
    part.tasks = built->tasks;
    part.attributes = built->attributes;
    TAKE_LIST(samples);
    TAKE_LIST(counters);
    TAKE_LIST(notices);
    TAKE_LIST(task_notices);
    TAKE_LIST(noticed_tasks);
#undef TAKE_LIST
    return part;
}

static bool send_rows(const BatchSplit *split, size_t first_row, size_t end_row, GError **error)
{
    g_autoptr(BatchBuilder) builder = build_part(split, first_row, end_row);
    Pfleet__Batch part = with_tables_of(split->whole, batch_builder_finish(builder));
    size_t middle = first_row + (end_row - first_row) / 2;

    if (first_row != 0) {
        part.duration_ns = 0;
        part.n_reported_ns = 0;
    }
    if (middle == first_row || pfleet__batch__get_packed_size(&part) <= split->size_max) {
        return split->sink(split->context, &part, error);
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
    g_autoptr(BatchReader) reader = batch_reader_new(batch);
    BatchSplit split = {batch, reader, batch_reader_host(reader), size_max, sink, context};
    size_t rows = 0;

    for (size_t i = 0; i < batch->n_samples; i++) {
        rows += batch->samples[i]->n_count;
    }
    return send_rows(&split, 0, rows, error);
}
