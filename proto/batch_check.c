#include "proto/batch_check.h"

#include "base/error.h"
#include "base/text.h"
#include "proto/capture_name.h"

#define DURATION_MAX_NS ((uint64_t)(3650 * NS_PER_DAY))
#define SAMPLES_MAX (UINT64_C(1) << 48)

// Whether a column has `rows` values, none above `most`.
#define COLUMN_OK(table, field, rows, most)                                                        \
    ((table)->n_##field == (rows) && all_at_most((const uint32_t *)(table)->field, rows, most))

static bool all_at_most(const uint32_t *values, size_t count, size_t most)
{
    uint32_t greatest = 0;

    for (size_t i = 0; i < count; i++) {
        greatest = MAX(greatest, values[i]);
    }
    return greatest <= most;
}

static bool none_zero(const uint32_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i] == 0) {
            return false;
        }
    }
    return true;
}

static bool outline_ok(const Pfleet__Batch *batch)
{
    return batch->id.len == BATCH_ID_SIZE && batch->host != NULL && batch->strings != NULL &&
           batch->binaries != NULL && batch->functions != NULL && batch->stacks != NULL &&
           batch->sites != NULL && batch->tasks != NULL;
}

static bool window_ok(const Pfleet__Batch *batch)
{
    return batch->start_ns >= 0 && batch->start_ns <= BATCH_START_MAX_NS &&
           batch->clock_offset_ns >= -batch->start_ns &&
           batch->clock_offset_ns <= BATCH_START_MAX_NS - batch->start_ns &&
           batch->duration_ns <= DURATION_MAX_NS && batch->interval_ns <= DURATION_MAX_NS &&
           batch->dropped_batches <= UINT32_MAX;
}

static bool strings_ok(const Pfleet__Batch *batch)
{
    const Pfleet__Strings *strings = batch->strings;
    uint64_t total = 0;

    for (size_t i = 0; i < strings->n_lengths; i++) {
        total += strings->lengths[i];
    }
    return total == strings->text.len && none_zero(strings->lengths, strings->n_lengths) &&
           all_at_most(strings->lengths, strings->n_lengths, BATCH_NAME_MAX);
}

static bool host_ok(const Pfleet__Batch *batch)
{
    const Pfleet__Host *host = batch->host;
    size_t strings = batch->strings->n_lengths;
    size_t labels = host->n_label_keys;
    uint32_t facts[] = {host->name, host->kernel, host->cpu_model, host->version};

    return all_at_most(facts, G_N_ELEMENTS(facts), strings) && host->name != 0 &&
           batch->strings->lengths[host->name - 1] <= BATCH_HOST_NAME_MAX &&
           labels <= BATCH_LABELS_MAX && COLUMN_OK(host, label_keys, labels, strings) &&
           COLUMN_OK(host, label_values, labels, strings);
}

static bool functions_ok(const Pfleet__Batch *batch)
{
    const Pfleet__Functions *functions = batch->functions;
    size_t strings = batch->strings->n_lengths;
    size_t binaries = batch->binaries->n_name;
    size_t rows = functions->n_start;

    return COLUMN_OK(batch->binaries, name, binaries, strings) &&
           COLUMN_OK(batch->binaries, build_id, binaries, strings) &&
           COLUMN_OK(functions, kind, rows, PFLEET__KIND__TRUNCATED) &&
           COLUMN_OK(functions, binary, rows, binaries) && none_zero(functions->binary, rows) &&
           COLUMN_OK(functions, name, rows, strings);
}

static bool stacks_ok(const Pfleet__Batch *batch)
{
    const Pfleet__Stacks *stacks = batch->stacks;
    size_t rows = stacks->n_parent;
    g_autofree uint16_t *depths = g_new0(uint16_t, rows + 1);

    for (size_t row = 1; row <= rows; row++) {
        uint32_t parent = stacks->parent[row - 1];
        if (parent >= row || depths[parent] == BATCH_DEPTH_MAX) {
            return false;
        }
        depths[row] = depths[parent] + 1;
    }
    return COLUMN_OK(stacks, function, rows, batch->functions->n_start) &&
           none_zero(stacks->function, rows);
}

static bool sites_ok(const Pfleet__Batch *batch)
{
    size_t rows = batch->sites->n_address;

    return COLUMN_OK(batch->sites, file, rows, batch->strings->n_lengths) &&
           batch->sites->n_line == rows;
}

static bool tasks_ok(const Pfleet__Batch *batch)
{
    const Pfleet__Tasks *tasks = batch->tasks;
    size_t strings = batch->strings->n_lengths;
    size_t rows = tasks->n_pid;

    return tasks->n_tid == rows && COLUMN_OK(tasks, comm, rows, strings) &&
           COLUMN_OK(tasks, exe, rows, strings) && COLUMN_OK(tasks, build_id, rows, strings) &&
           COLUMN_OK(tasks, cgroup, rows, strings);
}

static bool event_ok(const Pfleet__Batch *batch, uint32_t event, uint32_t unit)
{
    return event != 0 && MAX(event, unit) <= batch->strings->n_lengths;
}

static bool series_ok(const Pfleet__Batch *batch, const Pfleet__SampleSeries *series)
{
    size_t rows = series->n_count;
    Sum samples = series->lost;

    for (size_t i = 0; i < rows; i++) {
        if (series->count[i] == 0) {
            return false;
        }
        samples += series->count[i];
    }
    return samples <= SAMPLES_MAX && event_ok(batch, series->event, series->unit) &&
           series->n_weight == rows && COLUMN_OK(series, task, rows, batch->tasks->n_pid) &&
           COLUMN_OK(series, stack, rows, batch->stacks->n_parent) &&
           none_zero(series->stack, rows) && COLUMN_OK(series, site, rows, batch->sites->n_address);
}

static bool samples_ok(const Pfleet__Batch *batch)
{
    for (size_t i = 0; i < batch->n_samples; i++) {
        if (!series_ok(batch, batch->samples[i])) {
            return false;
        }
    }
    return batch->n_samples <= BATCH_EVENTS_MAX;
}

static bool counters_ok(const Pfleet__Batch *batch)
{
    for (size_t i = 0; i < batch->n_counters; i++) {
        const Pfleet__Counter *counter = batch->counters[i];
        if (!event_ok(batch, counter->event, counter->unit) ||
            (uint32_t)counter->status > PFLEET__STATUS__NOT_SUPPORTED) {
            return false;
        }
    }
    return batch->n_counters <= BATCH_EVENTS_MAX;
}

static bool notices_ok(const Pfleet__Batch *batch)
{
    return batch->n_notices <= BATCH_NOTICES_MAX &&
           all_at_most(batch->notices, batch->n_notices, batch->strings->n_lengths);
}

static bool capture_ok(const Pfleet__Batch *batch)
{
    return batch->capture[0] == '\0' || capture_name_check(batch->capture, NULL);
}

bool batch_check(const Pfleet__Batch *batch, GError **error)
{
    // Each check relies on those before it.
    static const struct {
        const char *part;
        bool (*is_ok)(const Pfleet__Batch *batch);
    } checks[] = {
        {"id or tables", outline_ok}, {"times", window_ok},        {"strings", strings_ok},
        {"host facts", host_ok},      {"functions", functions_ok}, {"stacks", stacks_ok},
        {"sites", sites_ok},          {"tasks", tasks_ok},         {"samples", samples_ok},
        {"counters", counters_ok},    {"notices", notices_ok},     {"capture facts", capture_ok},
    };

    if (batch->format > BATCH_FORMAT) {
        return fail(error, ERROR_DENIED,
                    "a newer pfleet made the batch (format %u; this one knows %d)\n"
                    "hint: upgrade the aggregator",
                    batch->format, BATCH_FORMAT);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        if (!checks[i].is_ok(batch)) {
            return fail(error, ERROR_INVALID, "the batch's %s are malformed or past a limit",
                        checks[i].part);
        }
    }
    return true;
}

ProtobufCBinaryData *batch_strings(const Pfleet__Batch *batch)
{
    ProtobufCBinaryData *pieces = g_new0(ProtobufCBinaryData, batch->strings->n_lengths + 1);
    uint8_t *at = batch->strings->text.data;

    for (size_t i = 0; i < batch->strings->n_lengths; i++) {
        pieces[i + 1] = (ProtobufCBinaryData){batch->strings->lengths[i], at};
        at += batch->strings->lengths[i];
    }
    return pieces;
}

char *batch_host_name(const Pfleet__Batch *batch)
{
    g_autofree ProtobufCBinaryData *strings = batch_strings(batch);

    return text_from_bytes(strings[batch->host->name].data, strings[batch->host->name].len);
}
