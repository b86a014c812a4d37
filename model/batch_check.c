#include "model/batch_check.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"
#include "model/capture_name.h"

#define DURATION_MAX_NS ((uint64_t)(3650 * NS_PER_DAY))
#define ATTRIBUTE_BYTES_MAX (256 * MIB)
#define SAMPLES_MAX (UINT64_C(1) << 48)

// These check a field of a message, which errors call by its name in pfleet.proto.
#define CHECK_FIELD(message, field, least, most, error)                                            \
    check_range(#message "." #field, (message)->field, least, most, error)
#define CHECK_LENGTH(message, field, least, most, error)                                           \
    check_range("the length of " #message "." #field, (message)->n_##field, least, most, error)
#define CHECK_COLUMN(message, field, rows, least, most, error)                                     \
    (CHECK_LENGTH(message, field, rows, rows, error) &&                                            \
     check_values(#message "." #field, (const uint32_t *)(message)->field, rows, least, most,      \
                  error))
#define CHECK_OPTIONAL_COLUMN(message, field, rows, most, error)                                   \
    ((message)->n_##field == 0 || CHECK_COLUMN(message, field, rows, 0, most, error))

// It holds every signed and unsigned 64-bit value.
typedef __int128 Number;

static ShortText number_format(Number number)
{
    return number < 0 ? short_printf("%" PRId64, (int64_t)number)
                      : short_printf("%" PRIu64, (uint64_t)number);
}

static bool check_range(const char *what, Number value, Number least, Number most, GError **error)
{
    return (value >= least && value <= most) ||
           fail(error, ERROR_INVALID, "%s is %s, but must be %s%s", what, number_format(value).text,
                least == most   ? ""
                : value < least ? "at least "
                                : "at most ",
                number_format(value < least ? least : most).text);
}

static bool check_item(const char *column, size_t index, Number value, Number least, Number most,
                       GError **error)
{
    return (value >= least && value <= most) ||
           check_range(short_printf("%s[%zu]", column, index).text, value, least, most, error);
}

static bool check_values(const char *column, const uint32_t *values, size_t count, size_t least,
                         size_t most, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i] < least || values[i] > most) {
            return check_item(column, i, values[i], least, most, error);
        }
    }
    return true;
}

static bool check_outline(const Pfleet__Batch *batch, GError **error)
{
    const struct {
        const char *name;
        const void *message;
    } required[] = {
        {"host", batch->host},           {"strings", batch->strings}, {"binaries", batch->binaries},
        {"functions", batch->functions}, {"stacks", batch->stacks},   {"sites", batch->sites},
        {"tasks", batch->tasks},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(required); i++) {
        if (required[i].message == NULL) {
            return fail(error, ERROR_INVALID, "batch.%s is absent, but must be sent even if empty",
                        required[i].name);
        }
    }
    return check_range("the length of batch.id", batch->id.len, BATCH_ID_SIZE, BATCH_ID_SIZE,
                       error) &&
           CHECK_FIELD(batch, dropped_batches, 0, UINT32_MAX, error) &&
           (batch->capture[0] == '\0' || capture_name_check(batch->capture, NULL) ||
            fail(error, ERROR_INVALID, "batch.capture is not a valid name for a capture"));
}

static bool check_times(const Pfleet__Batch *batch, GError **error)
{
    return CHECK_FIELD(batch, start_ns, 0, BATCH_START_MAX_NS, error) &&
           CHECK_FIELD(batch, clock_offset_ns, -batch->start_ns,
                       BATCH_START_MAX_NS - batch->start_ns, error) &&
           CHECK_FIELD(batch, duration_ns, 0, DURATION_MAX_NS, error) &&
           CHECK_FIELD(batch, interval_ns, 0, DURATION_MAX_NS, error);
}

static bool check_reported(const Pfleet__Batch *batch, GError **error)
{
    for (size_t i = 0; i < batch->n_reported_ns; i++) {
        uint64_t least_ns = i > 0 ? batch->reported_ns[i - 1] + 1 : 0;
        if (!check_item("batch.reported_ns", i, batch->reported_ns[i], least_ns, DURATION_MAX_NS,
                        error)) {
            return false;
        }
    }
    if (batch->n_reported_ns % 2 != 0) {
        return fail(error, ERROR_INVALID,
                    "the length of batch.reported_ns is %zu, but must be even",
                    batch->n_reported_ns);
    }
    return batch->n_reported_ns == 0 || CHECK_FIELD(batch, duration_ns, 1, DURATION_MAX_NS, error);
}

static bool check_strings(const Pfleet__Batch *batch, GError **error)
{
    const Pfleet__Strings *strings = batch->strings;
    uint64_t total = 0;

    for (size_t i = 0; i < strings->n_lengths; i++) {
        total += strings->lengths[i];
    }
    return CHECK_COLUMN(strings, lengths, strings->n_lengths, 1, BATCH_NAME_MAX, error) &&
           check_range("the sum of strings.lengths", total, strings->text.len, strings->text.len,
                       error);
}

static bool check_host(const Pfleet__Batch *batch, GError **error)
{
    const Pfleet__Host *host = batch->host;
    size_t strings = batch->strings->n_lengths;
    size_t labels = host->n_label_keys;

    return CHECK_FIELD(host, name, 1, strings, error) &&
           check_range("the length of host.name", batch->strings->lengths[host->name - 1], 1,
                       BATCH_HOST_NAME_MAX, error) &&
           CHECK_FIELD(host, kernel, 0, strings, error) &&
           CHECK_FIELD(host, cpu_model, 0, strings, error) &&
           CHECK_FIELD(host, version, 0, strings, error) &&
           CHECK_LENGTH(host, label_keys, 0, BATCH_LABELS_MAX, error) &&
           CHECK_COLUMN(host, label_keys, labels, 0, strings, error) &&
           CHECK_COLUMN(host, label_values, labels, 0, strings, error);
}

static bool check_functions(const Pfleet__Batch *batch, GError **error)
{
    const Pfleet__Binaries *binaries = batch->binaries;
    const Pfleet__Functions *functions = batch->functions;
    size_t strings = batch->strings->n_lengths;
    size_t rows = functions->n_start;

    return CHECK_COLUMN(binaries, name, binaries->n_name, 0, strings, error) &&
           CHECK_COLUMN(binaries, build_id, binaries->n_name, 0, strings, error) &&
           CHECK_COLUMN(functions, kind, rows, 0, PFLEET__KIND__TRUNCATED, error) &&
           CHECK_COLUMN(functions, binary, rows, 1, binaries->n_name, error) &&
           CHECK_COLUMN(functions, name, rows, 0, strings, error) &&
           CHECK_OPTIONAL_COLUMN(functions, language, rows, strings, error) &&
           CHECK_OPTIONAL_COLUMN(functions, start_line, rows, UINT32_MAX, error);
}

// Checks a column in which each row refers to an earlier one, and the length of each such chain.
static bool check_chains(const char *column, const char *length_name, const uint32_t *earlier,
                         size_t rows, size_t length_max, GError **error)
{
    g_autofree uint16_t *lengths = g_new0(uint16_t, rows + 1);

    for (size_t i = 0; i < rows; i++) {
        if (!check_item(column, i, earlier[i], 0, i, error)) {
            return false;
        }
        lengths[i + 1] = lengths[earlier[i]] + 1;
        if (!check_item(length_name, i, lengths[i + 1], 1, length_max, error)) {
            return false;
        }
    }
    return true;
}

static bool check_stacks(const Pfleet__Batch *batch, GError **error)
{
    const Pfleet__Stacks *stacks = batch->stacks;
    size_t rows = stacks->n_parent;

    return check_chains("stacks.parent", "the depth of stacks", stacks->parent, rows,
                        BATCH_DEPTH_MAX, error) &&
           CHECK_COLUMN(stacks, function, rows, 1, batch->functions->n_start, error) &&
           CHECK_OPTIONAL_COLUMN(stacks, call_site, rows, batch->sites->n_address, error);
}

static bool check_attributes(const Pfleet__Batch *batch, GError **error)
{
    const Pfleet__Attributes *attributes = batch->attributes;
    size_t strings = batch->strings->n_lengths;

    if (attributes == NULL) {
        return true;
    }
    size_t rows = attributes->n_previous;
    return check_chains("attributes.previous", "the length of the list that ends at attributes",
                        attributes->previous, rows, BATCH_ATTRIBUTES_MAX, error) &&
           CHECK_COLUMN(attributes, key, rows, 1, strings, error) &&
           CHECK_COLUMN(attributes, value, rows, 0, strings, error);
}

static bool check_sites(const Pfleet__Batch *batch, GError **error)
{
    const Pfleet__Sites *sites = batch->sites;
    size_t rows = sites->n_address;

    return CHECK_COLUMN(sites, file, rows, 0, batch->strings->n_lengths, error) &&
           CHECK_LENGTH(sites, line, rows, rows, error);
}

static bool check_tasks(const Pfleet__Batch *batch, GError **error)
{
    const Pfleet__Tasks *tasks = batch->tasks;
    size_t strings = batch->strings->n_lengths;
    size_t rows = tasks->n_pid;
    size_t attributes = batch->attributes != NULL ? batch->attributes->n_previous : 0;

    return CHECK_LENGTH(tasks, tid, rows, rows, error) &&
           CHECK_COLUMN(tasks, comm, rows, 0, strings, error) &&
           CHECK_COLUMN(tasks, exe, rows, 0, strings, error) &&
           CHECK_COLUMN(tasks, build_id, rows, 0, strings, error) &&
           CHECK_COLUMN(tasks, cgroup, rows, 0, strings, error) &&
           CHECK_OPTIONAL_COLUMN(tasks, attributes, rows, attributes, error);
}

// Lists of attributes share their starts, so a small batch could take very long to read.
static bool check_attribute_bytes(const Pfleet__Batch *batch, GError **error)
{
    const Pfleet__Attributes *attributes = batch->attributes;
    const uint32_t *lengths = batch->strings->lengths;
    size_t rows = attributes != NULL ? attributes->n_previous : 0;
    g_autofree uint32_t *list_bytes = g_new0(uint32_t, rows + 1);
    uint64_t total = 0;

    for (size_t i = 0; i < rows; i++) {
        uint32_t value = attributes->value[i];
        list_bytes[i + 1] = list_bytes[attributes->previous[i]] + lengths[attributes->key[i] - 1] +
                            (value != 0 ? lengths[value - 1] : 0);
    }
    for (size_t i = 0; i < batch->tasks->n_attributes; i++) {
        total += list_bytes[batch->tasks->attributes[i]];
    }
    return check_range("the size of all tasks' attributes together", total, 0, ATTRIBUTE_BYTES_MAX,
                       error);
}

static bool check_series(const Pfleet__Batch *batch, const Pfleet__SampleSeries *samples,
                         GError **error)
{
    size_t rows = samples->n_count;
    Number total = samples->lost;

    for (size_t i = 0; i < rows; i++) {
        if (!check_item("samples.count", i, samples->count[i], 1, SAMPLES_MAX, error)) {
            return false;
        }
        total += samples->count[i];
    }
    return check_range("the sum of samples.count and samples.lost", MIN(total, UINT64_MAX), 0,
                       SAMPLES_MAX, error) &&
           CHECK_FIELD(samples, event, 1, batch->strings->n_lengths, error) &&
           CHECK_FIELD(samples, unit, 0, batch->strings->n_lengths, error) &&
           CHECK_LENGTH(samples, weight, rows, rows, error) &&
           CHECK_COLUMN(samples, task, rows, 0, batch->tasks->n_pid, error) &&
           CHECK_COLUMN(samples, stack, rows, 1, batch->stacks->n_parent, error) &&
           CHECK_COLUMN(samples, site, rows, 0, batch->sites->n_address, error);
}

static bool check_samples(const Pfleet__Batch *batch, GError **error)
{
    for (size_t i = 0; i < batch->n_samples; i++) {
        if (!check_series(batch, batch->samples[i], error)) {
            g_prefix_error(error, "in batch.samples[%zu], ", i);
            return false;
        }
    }
    return CHECK_LENGTH(batch, samples, 0, BATCH_EVENTS_MAX, error);
}

static bool check_counters(const Pfleet__Batch *batch, GError **error)
{
    for (size_t i = 0; i < batch->n_counters; i++) {
        const Pfleet__Counter *counter = batch->counters[i];
        if (!CHECK_FIELD(counter, event, 1, batch->strings->n_lengths, error) ||
            !CHECK_FIELD(counter, unit, 0, batch->strings->n_lengths, error) ||
            !CHECK_FIELD(counter, status, 0, PFLEET__STATUS__NOT_SUPPORTED, error)) {
            g_prefix_error(error, "in batch.counters[%zu], ", i);
            return false;
        }
    }
    return CHECK_LENGTH(batch, counters, 0, BATCH_EVENTS_MAX, error);
}

static bool check_notices(const Pfleet__Batch *batch, GError **error)
{
    return CHECK_LENGTH(batch, notices, 0, BATCH_NOTICES_MAX, error) &&
           CHECK_COLUMN(batch, notices, batch->n_notices, 0, batch->strings->n_lengths, error) &&
           CHECK_LENGTH(batch, task_notices, 0, BATCH_TASK_NOTICES_MAX, error) &&
           CHECK_COLUMN(batch, task_notices, batch->n_task_notices, 0, batch->strings->n_lengths,
                        error) &&
           CHECK_COLUMN(batch, noticed_tasks, batch->n_task_notices, 0, batch->tasks->n_pid, error);
}

bool batch_check(const Pfleet__Batch *batch, GError **error)
{
    // Each check relies on those before it.
    static bool (*const checks[])(const Pfleet__Batch *batch, GError **error) = {
        check_outline, check_times,    check_strings,    check_host,     check_functions,
        check_stacks,  check_sites,    check_attributes, check_tasks,    check_attribute_bytes,
        check_samples, check_counters, check_notices,    check_reported,
    };

    if (batch->format > BATCH_FORMAT) {
        return fail(error, ERROR_DENIED,
                    "a newer pfleet made the batch (format %u; this one knows %d)\n"
                    "hint: upgrade the aggregator",
                    batch->format, BATCH_FORMAT);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        if (!checks[i](batch, error)) {
            g_prefix_error(error, "the batch is not valid: ");
            return error_hint(error,
                              "docs/internals/protocol.md has the rules that a sender must follow");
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
