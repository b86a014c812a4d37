#include "formats/import/assembler.h"

#include "base/error.h"
#include "base/string_table.h"
#include "model/batch_check.h"

#define HOST_DEFAULT "imported"
#define EVENT_DEFAULT "samples"

// These keep a batch within batch_check()'s limits, and its builder in some tens of megabytes.
#define COUNT_MAX (UINT64_C(1) << 40)
#define BATCH_COUNT_MAX (UINT64_C(1) << 47)
#define BATCH_BYTES_MAX (16 * MIB)

enum {
    EVENTS_MAX = 1024
};

struct Assembler {
    Stage *stage;
    const ImportOptions *options;
    HostMetadata host;
    Span window;
    StringTable *events; // "NAME UNIT"
    GString *event_key;

    // These are of the batch in hand.
    BatchBuilder *builder; // NULL until it is needed
    uint32_t series[EVENTS_MAX + 1];
    uint64_t count;
};

Assembler *assembler_new(Stage *stage, const ImportOptions *options)
{
    Assembler *assembler = g_new0(Assembler, 1);

    assembler->stage = stage;
    assembler->options = options;
    assembler->events = string_table_new();
    assembler->event_key = g_string_new(NULL);
    return assembler;
}

void assembler_free(Assembler *assembler)
{
    g_clear_pointer(&assembler->builder, batch_builder_free);
    g_string_free(assembler->event_key, true);
    string_table_free(assembler->events);
    g_free(assembler);
}

HostMetadata *assembler_host(Assembler *assembler)
{
    return &assembler->host;
}

void assembler_open(Assembler *assembler, Span window)
{
    assembler->window = window;
}

static BatchBuilder *builder_of(Assembler *assembler)
{
    if (assembler->builder == NULL) {
        HostMetadata host = assembler->host;
        bool is_named =
            host.name != NULL && host.name[0] != '\0' && strlen(host.name) <= BATCH_HOST_NAME_MAX;

        host.name = assembler->options->host ?: is_named ? host.name : HOST_DEFAULT;
        host.labels = assembler->options->labels;
        assembler->builder = batch_builder_new(&host, assembler->window.start_ns, 0);
        memset(assembler->series, 0, sizeof assembler->series);
        assembler->count = 0;
    }
    return assembler->builder;
}

bool assembler_close(Assembler *assembler, int64_t duration_ns, GError **error)
{
    if (assembler->builder == NULL && duration_ns == 0) {
        return true;
    }
    g_autoptr(BatchBuilder) builder = builder_of(assembler);
    Pfleet__Batch *batch = batch_builder_finish(builder);

    assembler->builder = NULL;
    batch->duration_ns = (uint64_t)duration_ns;
    return stage_add(assembler->stage, batch, assembler->window.scale, error);
}

// 0 after a failure.
static uint32_t find_series(Assembler *assembler, const Sample *sample, GError **error)
{
    const char *name = sample->event ?: EVENT_DEFAULT;
    GString *key = g_string_append_c(g_string_assign(assembler->event_key, name), ' ');
    uint32_t event =
        string_table_intern(assembler->events, g_string_append(key, sample->unit)->str);
    BatchBuilder *builder = builder_of(assembler);

    if (event > 1 && assembler->options->event != NULL) {
        error_set(error, ERROR_USAGE,
                  "it has several events, which one name would add up\nhint: leave out --event");
        return 0;
    }
    if (event > EVENTS_MAX) {
        error_set(error, ERROR_INVALID, "it has more than %d events\nhint: record fewer at a time",
                  EVENTS_MAX);
        return 0;
    }
    if (assembler->series[event] == 0) {
        assembler->series[event] =
            batch_add_series(builder, assembler->options->event ?: name, sample->unit, 0);
    }
    return assembler->series[event];
}

static uint32_t add_frame(BatchBuilder *builder, uint32_t caller, FunctionInfo function)
{
    if (function.kind == PFLEET__KIND__INLINED && caller == 0) {
        function.kind = PFLEET__KIND__USER;
    }
    if (g_strcmp0(function.name, "[truncated]") == 0) {
        function.kind = PFLEET__KIND__TRUNCATED;
    }
    return batch_add_stack(builder, caller, batch_add_function(builder, &function));
}

static uint32_t add_stack(BatchBuilder *builder, const Sample *sample)
{
    size_t depth = sample->depth;
    uint32_t stack = 0;

    if (depth > BATCH_DEPTH_MAX) {
        stack = add_frame(builder, 0, (FunctionInfo){.name = "[truncated]"});
        depth = BATCH_DEPTH_MAX - 1;
    }
    while (depth > 0) {
        stack = add_frame(builder, stack, sample->frames[--depth]);
    }
    return stack ?: add_frame(builder, 0, (FunctionInfo){0});
}

bool assembler_add(Assembler *assembler, const Sample *sample, GError **error)
{
    SampleKey key = {find_series(assembler, sample, error)};
    BatchBuilder *builder = assembler->builder;
    uint64_t count = CLAMP(sample->count, 1, COUNT_MAX);
    uint64_t lost = MIN(sample->lost, COUNT_MAX);

    if (key.series == 0) {
        return false;
    }
    key.task = batch_add_task(builder, &sample->task);
    key.stack = add_stack(builder, sample);
    key.site = sample->line != 0 ? batch_add_site(builder, 0, sample->file, sample->line) : 0;
    batch_add_samples(builder, key, count, sample->weight);
    batch_add_lost(builder, key.series, lost);
    assembler->count += count + lost;
    return (assembler->count < BATCH_COUNT_MAX && batch_builder_size(builder) < BATCH_BYTES_MAX) ||
           assembler_close(assembler, assembler->window.is_timed ? PART_DURATION_NS : 0, error);
}
