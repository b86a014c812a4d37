#include "formats/pprof/read.h"

#include "base/error.h"
#include "formats/pprof/labels.h"

// The numbers of the fields, as in proto/pprof.proto.
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
};

typedef struct {
    ImportFile *file;
    PprofTables *tables;
    PprofLabels *labels;
    ImportEvent events[SAMPLE_TYPES_MAX]; // a column of values for each
    ssize_t count_column;                 // -1 if there is none
    bool has_gauges;

    // These are of the current sample.
    ImportSample sample;
    GArray *frames;
    int64_t values[SAMPLE_TYPES_MAX];
    size_t value_count;
} PprofReader;

bool pprof_recognize(const char *start, size_t size)
{
    return pprof_fields_are_plausible(start, size);
}

static void read_sample_field(PprofReader *pprof, PprofField field)
{
    while (field.number == SAMPLE_LOCATIONS && field.content.left > 0) {
        pprof_add_frames(pprof->tables, cursor_varint(&field.content), pprof->frames);
    }
    while (field.number == SAMPLE_VALUES && field.content.left > 0) {
        pprof->values[pprof->value_count++ % SAMPLE_TYPES_MAX] =
            (int64_t)cursor_varint(&field.content);
    }
    pprof->tables->is_broken |= field.content.failed;
}

static void read_sample(PprofReader *pprof, Cursor message)
{
    PprofTables *tables = pprof->tables;
    TaskInfo *task = &pprof->sample.task;

    pprof->sample = (ImportSample){.task = pprof_labels_task(pprof->labels, message)};
    pprof->value_count = 0;
    g_array_set_size(pprof->frames, 0);
    for (PprofField field; pprof_field_next(&message, &field);) {
        read_sample_field(pprof, field);
    }
    tables->is_broken |= message.failed || pprof->value_count != tables->sample_type_count;
    pprof->sample.frames = (const void *)pprof->frames->data;
    pprof->sample.depth = pprof->frames->len;

    // A profile that names its tasks may be of many programs, so its first mapping tells nothing.
    if (task->comm == NULL && task->exe == NULL) {
        task->exe = tables->program.exe;
        task->build_id = task->build_id ?: tables->program.build_id;
    }
}

static uint64_t count_of(const PprofReader *pprof, size_t column)
{
    const PprofTables *tables = pprof->tables;
    bool is_periodic = tables->period > 0 && tables->has_period_type &&
                       tables->period_type == tables->sample_types[column].type;

    return (uint64_t)(pprof->count_column >= 0 ? pprof->values[pprof->count_column]
                      : is_periodic            ? pprof->values[column] / tables->period
                                               : 1);
}

static bool add_value(PprofReader *pprof, size_t column, GError **error)
{
    int64_t value = pprof->values[column];
    ImportSample *sample = &pprof->sample;

    if (value < 0) {
        return fail(error, ERROR_INVALID, "it has negative values, " DIFFERENCE_REFUSAL);
    }
    if (value == 0 || ((ssize_t)column == pprof->count_column && pprof->value_count > 1)) {
        return true;
    }
    sample->event = pprof->events[column];
    sample->count = count_of(pprof, column);
    sample->weight = (uint64_t)value;
    return batcher_add(pprof->file->batcher, sample, error);
}

static bool add_sample(void *context, const PprofField *field, GError **error)
{
    PprofReader *pprof = context;

    if (field->number != PROFILE_SAMPLE) {
        return true;
    }
    read_sample(pprof, field->content);
    if (pprof->has_gauges) {
        batcher_note_measured(pprof->file->batcher, &pprof->sample.task);
    }
    for (size_t i = 0; i < pprof->value_count && !pprof->tables->is_broken; i++) {
        if (!add_value(pprof, i, error)) {
            return false;
        }
    }
    return !pprof->tables->is_broken ||
           fail(error, ERROR_INVALID,
                "it is a damaged pprof profile: its tables do not match\nhint: fetch it again");
}

// pprof has no field for this, so a gauge is known by the name that its profiler gives it.
static bool is_gauge(const char *type)
{
    static const char *const gauges[] = {"goroutine", "goroutines", "threadcreate", NULL};

    return g_str_has_prefix(type, "inuse_") || g_strv_contains(gauges, type);
}

static void describe_events(PprofReader *pprof)
{
    PprofTables *tables = pprof->tables;

    for (size_t i = 0; i < tables->sample_type_count; i++) {
        const char *type = pprof_string(tables, tables->sample_types[i].type);
        const char *unit = pprof_string(tables, tables->sample_types[i].unit);

        unit = strcmp(unit, "nanoseconds") == 0 ? "ns" : unit;
        pprof->events[i] = (ImportEvent){
            .name = type[0] != '\0' ? type : NULL,
            .unit = unit[0] != '\0' ? unit : "count",
            .is_gauge = is_gauge(type),
        };
        pprof->has_gauges |= pprof->events[i].is_gauge;
        if (pprof->count_column < 0 && strcmp(type, "samples") == 0) {
            pprof->count_column = (ssize_t)i;
        }
    }
}

static bool add_samples(PprofReader *pprof, GError **error)
{
    const PprofTables *tables = pprof->tables;
    ImportFile *file = pprof->file;

    batcher_open(file->batcher, (BatchWindow){MAX(tables->time_ns, 0), tables->duration_ns > 0});
    if (tables->time_ns > 0) {
        file->ended_ns = 0;
    }
    if (!pprof_visit(file->path, &file->import->percent, add_sample, pprof, error)) {
        return false;
    }
    for (size_t i = 0; i < tables->sample_type_count; i++) {
        if (pprof->events[i].is_gauge) {
            batcher_count_measurement(file->batcher, &pprof->events[i]);
        }
    }
    return batcher_close(file->batcher, MAX(tables->duration_ns, 0), error);
}

bool pprof_read(ImportFile *file, GError **error)
{
    g_auto(PprofTables) tables = {0};

    if (!pprof_tables_read(&tables, file->path, error)) {
        return false;
    }
    if (!tables.has_samples) {
        return true;
    }
    g_autoptr(PprofLabels) labels = pprof_labels_read(&tables, file->path, error);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ImportFrame));
    PprofReader pprof = {file, &tables, labels, .count_column = -1, .frames = frames};

    if (labels == NULL) {
        return false;
    }
    pprof_labels_describe_host(labels, batcher_host(file->batcher));
    pprof_labels_note_dropped(labels, file);
    describe_events(&pprof);
    return add_samples(&pprof, error);
}
