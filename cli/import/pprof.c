// pprof. Its tables come in any order, so a profile is held in memory whole.
#include "base/error.h"
#include "base/text.h"
#include "cli/import/naming.h"
#include "cli/import/reader.h"
#include "proto/batch_check.h"
#include "proto/pprof.pb-c.h"

#define PROFILE_SIZE_MAX (256 * MIB)

enum {
    SAMPLE_TYPES_MAX = 64,
    LABELS_NAMED_MAX = 64,
};

// A location, as pfleet has it.
typedef struct {
    FunctionFacts *frames; // the innermost first
    size_t depth;
    const char *file;
    uint32_t line;
} Place;

typedef struct {
    Reading *reading;
    Arena *arena;
    const Pprof__Profile *profile;
    const char **strings;
    const char **names;   // the same, as functions' names; each is made when it is first needed
    GHashTable *mappings; // these three are by id
    GHashTable *functions;
    GHashTable *places;
    GPtrArray *dropped_labels;
    GArray *frames;
    TaskFacts program;
    ssize_t count_column; // -1 if there is none
    bool is_broken;       // it refers to what it lacks
} Pprof;

static const char *string_at(Pprof *pprof, int64_t index)
{
    bool exists = (uint64_t)index < pprof->profile->n_strings;

    pprof->is_broken |= !exists;
    return exists ? pprof->strings[index] : "";
}

static const void *look_up(Pprof *pprof, GHashTable *table, uint64_t id)
{
    const void *found = g_hash_table_lookup(table, &id);

    pprof->is_broken |= found == NULL;
    return found;
}

static const char *name_function(Pprof *pprof, const Pprof__Function *function)
{
    int64_t index = function->name ?: function->system_name;
    const char *symbol = string_at(pprof, index);

    if (symbol[0] == '\0') {
        return NULL;
    }
    return pprof->names[index] = pprof->names[index] ?: naming_function(symbol, pprof->arena);
}

// Only a program that is not position-independent is mapped low, at the addresses in its file.
static uint64_t file_address(const Pprof__Mapping *mapping, uint64_t address)
{
    bool is_relocated = mapping != NULL && mapping->start > UINT32_MAX && address >= mapping->start;

    return is_relocated ? address - mapping->start + mapping->file_offset : address;
}

static FunctionFacts describe_code(Pprof *pprof, const Pprof__Location *location)
{
    const Pprof__Mapping *mapping = g_hash_table_lookup(pprof->mappings, &location->mapping_id);
    FunctionFacts code = {0};

    if (mapping != NULL) {
        code = naming_binary(string_at(pprof, mapping->file), pprof->arena);
        code.build_id = string_at(pprof, mapping->build_id);
    }
    code.start = file_address(mapping, location->address);
    return code;
}

static Place *make_place(Pprof *pprof, const Pprof__Location *location)
{
    Place *place = arena_alloc(pprof->arena, sizeof *place);
    size_t depth = MAX(location->n_lines, 1);
    FunctionFacts code = describe_code(pprof, location);

    *place = (Place){arena_alloc(pprof->arena, depth * sizeof code), depth};
    for (size_t i = 0; i < depth; i++) {
        const Pprof__Function *function =
            i < location->n_lines
                ? g_hash_table_lookup(pprof->functions, &location->lines[i]->function_id)
                : NULL;
        place->frames[i] = code;
        place->frames[i].kind = i + 1 < depth ? PFLEET__KIND__INLINED : code.kind;
        place->frames[i].name = function != NULL ? name_function(pprof, function) : NULL;
        if (i == 0 && function != NULL) {
            place->file = naming_base(string_at(pprof, function->file));
            place->line = (uint32_t)CLAMP(location->lines[0]->line, 0, UINT32_MAX);
        }
    }
    return place;
}

static void index_tables(Pprof *pprof)
{
    const Pprof__Profile *profile = pprof->profile;

    for (size_t i = 0; i < profile->n_strings; i++) {
        ProtobufCBinaryData text = profile->strings[i];
        pprof->strings[i] =
            text.len > 0 ? arena_copy(pprof->arena, text.data, MIN(text.len, BATCH_NAME_MAX)) : "";
    }
    for (size_t i = 0; i < profile->n_mappings; i++) {
        g_hash_table_insert(pprof->mappings, &profile->mappings[i]->id, profile->mappings[i]);
    }
    for (size_t i = 0; i < profile->n_functions; i++) {
        g_hash_table_insert(pprof->functions, &profile->functions[i]->id, profile->functions[i]);
    }
    for (size_t i = 0; i < profile->n_locations; i++) {
        g_hash_table_insert(pprof->places, &profile->locations[i]->id,
                            make_place(pprof, profile->locations[i]));
    }
}

// By convention the first mapping is the program's.
static TaskFacts find_program(Pprof *pprof)
{
    const Pprof__Mapping *first =
        pprof->profile->n_mappings > 0 ? pprof->profile->mappings[0] : NULL;
    FunctionFacts binary =
        naming_binary(string_at(pprof, first != NULL ? first->file : 0), pprof->arena);

    if (first == NULL || binary.dso == NULL || binary.dso[0] == '[' ||
        strstr(binary.dso, ".so") != NULL) {
        return (TaskFacts){0};
    }
    return (TaskFacts){.exe = binary.dso, .build_id = string_at(pprof, first->build_id)};
}

// The value of the label "host", if all samples have the same.
static const char *find_host(Pprof *pprof)
{
    const char *host = NULL;

    for (size_t i = 0; i < pprof->profile->n_samples; i++) {
        const Pprof__Sample *sample = pprof->profile->samples[i];
        const char *own = NULL;
        for (size_t j = 0; j < sample->n_labels; j++) {
            if (strcmp(string_at(pprof, sample->labels[j]->key), "host") == 0) {
                own = string_at(pprof, sample->labels[j]->text);
            }
        }
        if (own == NULL || (host != NULL && strcmp(own, host) != 0)) {
            return NULL;
        }
        host = own;
    }
    return host;
}

static bool apply_label(Pprof *pprof, const Pprof__Label *label, TaskFacts *task)
{
    const char *key = string_at(pprof, label->key);
    const char *text = string_at(pprof, label->text);
    uint32_t *id = strcmp(key, "pid") == 0   ? &task->pid
                   : strcmp(key, "tid") == 0 ? &task->tid
                                             : NULL;
    const char **fact = strcmp(key, "comm") == 0       ? &task->comm
                        : strcmp(key, "exe") == 0      ? &task->exe
                        : strcmp(key, "build_id") == 0 ? &task->build_id
                        : strcmp(key, "cgroup") == 0   ? &task->cgroup
                                                       : NULL;

    if (id != NULL) {
        *id = (uint32_t)(label->number ?: g_ascii_strtoll(text, NULL, 10));
    } else if (fact != NULL) {
        *fact = text;
    }
    return id != NULL || fact != NULL ||
           (strcmp(key, "host") == 0 && assembler_host(pprof->reading->assembler)->name != NULL);
}

static TaskFacts describe_task(Pprof *pprof, const Pprof__Sample *sample)
{
    GPtrArray *dropped = pprof->dropped_labels;
    TaskFacts task = {0};

    for (size_t i = 0; i < sample->n_labels; i++) {
        const char *key = string_at(pprof, sample->labels[i]->key);
        if (!apply_label(pprof, sample->labels[i], &task) && dropped->len < LABELS_NAMED_MAX &&
            !g_ptr_array_find(dropped, key, NULL)) {
            g_ptr_array_add(dropped, (char *)key);
        }
    }
    // A profile that names its tasks may well be of many programs.
    return task.comm != NULL || task.exe != NULL
               ? task
               : (TaskFacts){task.pid,
                             task.tid,
                             NULL,
                             pprof->program.exe,
                             task.build_id ?: pprof->program.build_id,
                             task.cgroup};
}

static Sample describe_sample(Pprof *pprof, const Pprof__Sample *from)
{
    Sample sample = {.task = describe_task(pprof, from)};

    g_array_set_size(pprof->frames, 0);
    for (size_t i = 0; i < from->n_location_ids && pprof->frames->len <= BATCH_DEPTH_MAX; i++) {
        const Place *place = look_up(pprof, pprof->places, from->location_ids[i]);
        if (place == NULL) {
            break;
        }
        g_array_append_vals(pprof->frames, place->frames, MIN(place->depth, BATCH_DEPTH_MAX + 1));
        if (i == 0) {
            sample.file = place->file;
            sample.line = place->line;
        }
    }
    sample.frames = (const void *)pprof->frames->data;
    sample.depth = pprof->frames->len;
    return sample;
}

static uint64_t count_of(Pprof *pprof, const Pprof__Sample *sample, size_t column)
{
    const Pprof__Profile *profile = pprof->profile;
    bool is_periodic = profile->period > 0 && profile->period_type != NULL &&
                       profile->period_type->type == profile->sample_types[column]->type;

    return (uint64_t)(pprof->count_column >= 0 ? sample->values[pprof->count_column]
                      : is_periodic            ? sample->values[column] / profile->period
                                               : 1);
}

static bool add_sample(Pprof *pprof, const Pprof__Sample *from, GError **error)
{
    Sample sample = describe_sample(pprof, from);

    pprof->is_broken |= from->n_values != pprof->profile->n_sample_types;
    for (size_t i = 0; i < from->n_values && !pprof->is_broken; i++) {
        const Pprof__ValueType *type = pprof->profile->sample_types[i];
        const char *event = string_at(pprof, type->type);
        const char *unit = string_at(pprof, type->unit);
        if (from->values[i] < 0) {
            return fail(error, ERROR_INVALID, "it has negative values, " DIFFERENCE_REFUSAL);
        }
        if (from->values[i] == 0 || ((ssize_t)i == pprof->count_column && from->n_values > 1)) {
            continue;
        }
        sample.event = event[0] != '\0' ? event : NULL;
        sample.unit = strcmp(unit, "nanoseconds") == 0 ? "ns" : unit[0] != '\0' ? unit : "count";
        sample.count = count_of(pprof, from, i);
        sample.weight = (uint64_t)from->values[i];
        if (!assembler_add(pprof->reading->assembler, &sample, error)) {
            return false;
        }
    }
    return !pprof->is_broken ||
           fail(error, ERROR_INVALID,
                "it is a damaged pprof profile: its tables do not match\nhint: fetch it again");
}

static bool add_samples(Pprof *pprof, GError **error)
{
    const Pprof__Profile *profile = pprof->profile;
    Assembler *assembler = pprof->reading->assembler;

    for (size_t i = profile->n_sample_types; i-- > 0;) {
        if (strcmp(string_at(pprof, profile->sample_types[i]->type), "samples") == 0) {
            pprof->count_column = (ssize_t)i;
        }
    }
    pprof->program = find_program(pprof);
    assembler_host(assembler)->name = find_host(pprof);
    assembler_open(assembler, (Span){MAX(profile->time_ns, 0), profile->duration_ns > 0});
    if (profile->time_ns > 0) {
        pprof->reading->ended_ns = 0;
    }
    for (size_t i = 0; i < profile->n_samples; i++) {
        if (!add_sample(pprof, profile->samples[i], error)) {
            return false;
        }
    }
    return profile->n_samples == 0 ||
           assembler_close(assembler, MAX(profile->duration_ns, 0), error);
}

static const Pprof__Profile *unpack(Input *input, Arena *arena, GError **error)
{
    size_t size = 0;
    const char *bytes = input_peek(input, PROFILE_SIZE_MAX + 1, &size);

    if (!input_check(input, error)) {
        return NULL;
    }
    if (size > PROFILE_SIZE_MAX) {
        error_set(error, ERROR_INVALID,
                  "it is binary, and past the %zu MiB that pprof may have" FORMATS_HINT,
                  PROFILE_SIZE_MAX / MIB);
        return NULL;
    }
    const Pprof__Profile *profile =
        message_unpack(arena, &pprof__profile__descriptor, bytes, size, NULL);
    if (profile == NULL || profile->n_strings == 0 || profile->n_sample_types == 0 ||
        profile->n_sample_types > SAMPLE_TYPES_MAX) {
        error_set(error, ERROR_INVALID,
                  "it is not a profile, or it is pprof that was cut short" FORMATS_HINT);
        return NULL;
    }
    return profile;
}

bool read_pprof(Reading *reading, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Pprof__Profile *profile = unpack(reading->input, arena, error);

    if (profile == NULL) {
        return false;
    }
    g_autofree const char **strings = g_new(const char *, profile->n_strings);
    g_autofree const char **names = g_new0(const char *, profile->n_strings);
    g_autoptr(GHashTable) mappings = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) functions = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) places = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) dropped = g_ptr_array_new();
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(FunctionFacts));
    Pprof pprof = {reading, arena,   profile, strings,           names, mappings, functions,
                   places,  dropped, frames,  .count_column = -1};

    index_tables(&pprof);
    bool succeeded = add_samples(&pprof, error);
    if (dropped->len > 0) {
        g_autofree char *list = text_summary((char *const *)dropped->pdata, dropped->len, 5);
        reading_notice(reading, "samples are merged across these labels: %s", list);
    }
    return succeeded;
}
