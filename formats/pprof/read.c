// pprof. Its tables and samples come in any order, so the tables are read first, and the samples
// are then streamed.
#include "base/error.h"
#include "base/text.h"
#include "formats/import/names.h"
#include "formats/import/reader.h"
#include "formats/pprof/tables.h"

enum {
    LABELS_NAMED_MAX = 64
};

// The numbers of the fields, as in proto/pprof.proto.
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    LABEL_NUMBER = 3,
};

typedef struct {
    Reading *reading;
    PprofTables *tables;
    GPtrArray *dropped_labels;
    ssize_t count_column; // -1 if there is none
    const char *host;     // the label "host", while all samples have the same
    bool has_other_host;

    // These are of the sample in hand.
    Sample sample;
    GArray *frames;
    int64_t values[SAMPLE_TYPES_MAX];
    size_t value_count;
} Pprof;

typedef struct {
    const char *key;
    const char *text;
    uint64_t number;
} Label;

static Label read_label(Pprof *pprof, const Field *field)
{
    uint64_t numbers[FIELD_NUMBERS];

    pprof->tables->is_broken |= !field_read_numbers(field->content, numbers) || !field->is_nested;
    return (Label){pprof_string(pprof->tables, numbers[LABEL_KEY]),
                   pprof_string(pprof->tables, numbers[LABEL_TEXT]), numbers[LABEL_NUMBER]};
}

static bool compare_host(void *context, const Field *sample, GError **error)
{
    Pprof *pprof = context;
    Cursor message = sample->content;
    const char *own = NULL;

    if (sample->number != PROFILE_SAMPLE) {
        return true;
    }
    for (Field field; field_next(&message, &field);) {
        if (field.number == SAMPLE_LABEL) {
            Label label = read_label(pprof, &field);
            own = strcmp(label.key, "host") == 0 ? label.text : own;
        }
    }
    pprof->has_other_host = own == NULL || (pprof->host != NULL && strcmp(own, pprof->host) != 0);
    pprof->host = pprof->has_other_host ? NULL : own;
    return true;
}

// False if pfleet has no key for it.
static bool apply_label(const Pprof *pprof, Label label, TaskInfo *task)
{
    const char *key = label.key;
    uint32_t *id = strcmp(key, "pid") == 0   ? &task->pid
                   : strcmp(key, "tid") == 0 ? &task->tid
                                             : NULL;
    const char **fact = strcmp(key, "comm") == 0       ? &task->comm
                        : strcmp(key, "exe") == 0      ? &task->exe
                        : strcmp(key, "build_id") == 0 ? &task->build_id
                        : strcmp(key, "cgroup") == 0   ? &task->cgroup
                                                       : NULL;

    if (id != NULL) {
        *id = (uint32_t)(label.number ?: (uint64_t)g_ascii_strtoll(label.text, NULL, 10));
    } else if (fact != NULL) {
        *fact = label.text;
    }
    return id != NULL || fact != NULL || (strcmp(key, "host") == 0 && pprof->host != NULL);
}

static void add_label(Pprof *pprof, Label label)
{
    GPtrArray *dropped = pprof->dropped_labels;

    if (!apply_label(pprof, label, &pprof->sample.task) && dropped->len < LABELS_NAMED_MAX &&
        !g_ptr_array_find(dropped, label.key, NULL)) {
        g_ptr_array_add(dropped, (char *)label.key);
    }
}

static void add_location(Pprof *pprof, uint64_t id)
{
    bool is_leaf = pprof->frames->len == 0;
    SourceLine source = pprof_add_frames(pprof->tables, id, pprof->frames);

    if (is_leaf && source.file != NULL) {
        pprof->sample.file = naming_base(source.file);
        pprof->sample.line = source.line;
    }
}

static void read_sample_field(Pprof *pprof, Field field)
{
    if (field.number == SAMPLE_LABEL) {
        add_label(pprof, read_label(pprof, &field));
    }
    while (field.number == SAMPLE_LOCATIONS && field.content.left > 0) {
        add_location(pprof, cursor_varint(&field.content));
    }
    while (field.number == SAMPLE_VALUES && field.content.left > 0) {
        pprof->values[pprof->value_count++ % SAMPLE_TYPES_MAX] =
            (int64_t)cursor_varint(&field.content);
    }
    pprof->tables->is_broken |= field.content.failed;
}

static void read_sample(Pprof *pprof, Cursor message)
{
    PprofTables *tables = pprof->tables;
    TaskInfo *task = &pprof->sample.task;

    pprof->sample = (Sample){0};
    pprof->value_count = 0;
    g_array_set_size(pprof->frames, 0);
    for (Field field; field_next(&message, &field);) {
        read_sample_field(pprof, field);
    }
    tables->is_broken |= message.failed || pprof->value_count != tables->sample_type_count;
    pprof->sample.frames = (const void *)pprof->frames->data;
    pprof->sample.depth = pprof->frames->len;

    // A profile that names its tasks may well be of many programs.
    if (task->comm == NULL && task->exe == NULL) {
        task->exe = tables->program.exe;
        task->build_id = task->build_id ?: tables->program.build_id;
    }
}

static uint64_t count_of(const Pprof *pprof, size_t column)
{
    const PprofTables *tables = pprof->tables;
    bool is_periodic = tables->period > 0 && tables->has_period_type &&
                       tables->period_type == tables->sample_types[column].type;

    return (uint64_t)(pprof->count_column >= 0 ? pprof->values[pprof->count_column]
                      : is_periodic            ? pprof->values[column] / tables->period
                                               : 1);
}

static bool add_value(Pprof *pprof, size_t column, GError **error)
{
    const char *event = pprof_string(pprof->tables, pprof->tables->sample_types[column].type);
    const char *unit = pprof_string(pprof->tables, pprof->tables->sample_types[column].unit);
    int64_t value = pprof->values[column];
    Sample *sample = &pprof->sample;

    if (value < 0) {
        return fail(error, ERROR_INVALID, "it has negative values, " DIFFERENCE_REFUSAL);
    }
    if (value == 0 || ((ssize_t)column == pprof->count_column && pprof->value_count > 1)) {
        return true;
    }
    sample->event = event[0] != '\0' ? event : NULL;
    sample->unit = strcmp(unit, "nanoseconds") == 0 ? "ns" : unit[0] != '\0' ? unit : "count";
    sample->count = count_of(pprof, column);
    sample->weight = (uint64_t)value;
    return assembler_add(pprof->reading->assembler, sample, error);
}

static bool add_sample(void *context, const Field *field, GError **error)
{
    Pprof *pprof = context;

    if (field->number != PROFILE_SAMPLE) {
        return true;
    }
    read_sample(pprof, field->content);
    for (size_t i = 0; i < pprof->value_count && !pprof->tables->is_broken; i++) {
        if (!add_value(pprof, i, error)) {
            return false;
        }
    }
    return !pprof->tables->is_broken ||
           fail(error, ERROR_INVALID,
                "it is a damaged pprof profile: its tables do not match\nhint: fetch it again");
}

static bool add_samples(Pprof *pprof, GError **error)
{
    PprofTables *tables = pprof->tables;
    Reading *reading = pprof->reading;

    for (size_t i = tables->sample_type_count; i-- > 0;) {
        if (strcmp(pprof_string(tables, tables->sample_types[i].type), "samples") == 0) {
            pprof->count_column = (ssize_t)i;
        }
    }
    if (!pprof_visit(reading->path, NULL, compare_host, pprof, &pprof->has_other_host, error)) {
        return false;
    }
    assembler_host(reading->assembler)->name = pprof->host;
    assembler_open(reading->assembler, (Span){MAX(tables->time_ns, 0), tables->duration_ns > 0});
    if (tables->time_ns > 0) {
        reading->ended_ns = 0;
    }
    return pprof_visit(reading->path, &reading->import->percent, add_sample, pprof, NULL, error) &&
           assembler_close(reading->assembler, MAX(tables->duration_ns, 0), error);
}

bool read_pprof(Reading *reading, GError **error)
{
    g_auto(PprofTables) tables = {0};
    g_autoptr(GPtrArray) dropped = g_ptr_array_new();
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(FunctionInfo));
    Pprof pprof = {reading, &tables, dropped, .count_column = -1, .frames = frames};
    bool succeeded = pprof_tables_read(&tables, reading->path, error) &&
                     (!tables.has_samples || add_samples(&pprof, error));

    if (dropped->len > 0) {
        g_autofree char *list = text_summary((char *const *)dropped->pdata, dropped->len, 5);
        reading_notice(reading, "samples are merged across these labels: %s", list);
    }
    return succeeded;
}
