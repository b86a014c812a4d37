#include "formats/pprof/tables.h"

#include "base/error.h"
#include "formats/import/names.h"
#include "model/batch_check.h"

#define TABLES_SIZE_MAX GIB

// The numbers of the fields, as in proto/pprof.proto.
enum {
    FIELD_ID = 1,
    TYPE_TYPE = 1,
    TYPE_UNIT = 2,
    MAPPING_START = 2,
    MAPPING_FILE_OFFSET = 4,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_LINE = 2,
    FUNCTION_NAME = 2,
    FUNCTION_SYSTEM_NAME = 3,
    FUNCTION_FILE = 4,
};

// Each of these three starts with its id.
typedef struct {
    uint64_t id;
    uint64_t start;
    uint64_t file_offset;
    uint64_t file;
    uint64_t build_id;
    FunctionInfo code; // set once all strings are known
} Mapping;

typedef struct {
    uint64_t id;
    uint32_t symbol; // these two are strings
    uint32_t file;
    const char *name; // NULL until it is needed
} Function;

typedef struct {
    uint64_t id;
    uint64_t mapping_id;
    uint64_t address;
    uint32_t first_line; // of line_functions
    uint32_t line_count;
    uint32_t line; // of the innermost
} Location;

void pprof_tables_clear(PprofTables *tables)
{
    if (tables->arena != NULL) {
        g_hash_table_unref(tables->demangled);
        g_array_unref(tables->line_functions);
        g_array_unref(tables->locations);
        g_array_unref(tables->functions);
        g_array_unref(tables->mappings);
        g_array_unref(tables->strings);
        g_string_free(tables->text, true);
        arena_free(tables->arena);
    }
}

const char *pprof_string(PprofTables *tables, uint64_t index)
{
    bool exists = index < tables->strings->len;

    tables->is_broken |= !exists;
    return exists ? tables->text->str + g_array_index(tables->strings, uint32_t, index) : "";
}

static void add_string(PprofTables *tables, Cursor content)
{
    uint32_t offset = (uint32_t)tables->text->len;

    g_array_append_val(tables->strings, offset);
    g_string_append_len(tables->text, (const char *)content.at,
                        (gssize)MIN(content.left, BATCH_NAME_MAX));
    g_string_append_c(tables->text, '\0');
}

static bool add_location(PprofTables *tables, Cursor message, const uint64_t *numbers)
{
    Location location = {
        .id = numbers[FIELD_ID],
        .mapping_id = numbers[LOCATION_MAPPING],
        .address = numbers[LOCATION_ADDRESS],
        .first_line = tables->line_functions->len,
    };

    for (Field field; field_next(&message, &field) && location.line_count <= BATCH_DEPTH_MAX;) {
        uint64_t line[FIELD_NUMBERS];
        if (field.number != LOCATION_LINE) {
            continue;
        }
        if (!field.is_nested || !field_read_numbers(field.content, line)) {
            return false;
        }
        if (location.line_count++ == 0) {
            location.line = (uint32_t)CLAMP((int64_t)line[LINE_LINE], 0, UINT32_MAX);
        }
        g_array_append_val(tables->line_functions, line[LINE_FUNCTION]);
    }
    g_array_append_val(tables->locations, location);
    return true;
}

// False if it is malformed.
static bool add_message(PprofTables *tables, const Field *field)
{
    uint64_t numbers[FIELD_NUMBERS];

    if (!field->is_nested || !field_read_numbers(field->content, numbers)) {
        return false;
    }
    if (field->number == PROFILE_SAMPLE_TYPE) {
        tables->sample_types[tables->sample_type_count++] =
            (ValueType){numbers[TYPE_TYPE], numbers[TYPE_UNIT]};
    } else if (field->number == PROFILE_PERIOD_TYPE) {
        tables->has_period_type = true;
        tables->period_type = numbers[TYPE_TYPE];
    } else if (field->number == PROFILE_MAPPING) {
        Mapping mapping = {.id = numbers[FIELD_ID],
                           .start = numbers[MAPPING_START],
                           .file_offset = numbers[MAPPING_FILE_OFFSET],
                           .file = numbers[MAPPING_FILE],
                           .build_id = numbers[MAPPING_BUILD_ID]};
        g_array_append_val(tables->mappings, mapping);
    } else if (field->number == PROFILE_FUNCTION) {
        uint64_t symbol = numbers[FUNCTION_NAME] ?: numbers[FUNCTION_SYSTEM_NAME];
        Function function = {.id = numbers[FIELD_ID],
                             .symbol = (uint32_t)MIN(symbol, UINT32_MAX),
                             .file = (uint32_t)MIN(numbers[FUNCTION_FILE], UINT32_MAX)};
        g_array_append_val(tables->functions, function);
    } else {
        return add_location(tables, field->content, numbers);
    }
    return true;
}

static bool check_size(const PprofTables *tables, GError **error)
{
    size_t size =
        tables->text->len + tables->strings->len * sizeof(uint32_t) +
        tables->mappings->len * sizeof(Mapping) + tables->functions->len * sizeof(Function) +
        tables->locations->len * sizeof(Location) + tables->line_functions->len * sizeof(uint64_t);

    return size <= TABLES_SIZE_MAX ||
           fail(error, ERROR_INVALID,
                "its names, functions and locations take more than %zu GiB of memory\n"
                "hint: import the profiles that it was merged from, one by one",
                TABLES_SIZE_MAX / GIB);
}

static bool add_field(void *context, const Field *field, GError **error)
{
    PprofTables *tables = context;

    if (field->number == PROFILE_SAMPLE_TYPE && tables->sample_type_count == SAMPLE_TYPES_MAX) {
        return fail(error, ERROR_INVALID,
                    "it has more than %d sample types\nhint: write a profile with fewer",
                    SAMPLE_TYPES_MAX);
    }
    switch (field->number) {
    case PROFILE_SAMPLE:
        tables->has_samples = true;
        return field->is_nested || pprof_fail_malformed(error);
    case PROFILE_STRING:
        add_string(tables, field->content);
        return field->is_nested ? check_size(tables, error) : pprof_fail_malformed(error);
    case PROFILE_SAMPLE_TYPE:
    case PROFILE_PERIOD_TYPE:
    case PROFILE_MAPPING:
    case PROFILE_FUNCTION:
    case PROFILE_LOCATION:
        return add_message(tables, field) ? check_size(tables, error) : pprof_fail_malformed(error);
    case PROFILE_TIME:
        tables->time_ns = (int64_t)field->value;
        return true;
    case PROFILE_DURATION:
        tables->duration_ns = (int64_t)field->value;
        return true;
    case PROFILE_PERIOD:
        tables->period = (int64_t)field->value;
        return true;
    default:
        return true;
    }
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static uint64_t *row_at(GArray *table, size_t index)
{
    return (uint64_t *)(table->data + index * g_array_get_element_size(table));
}

// Most writers number the rows in order, and sorting would take as much memory again.
static void sort_by_id(GArray *table)
{
    for (size_t i = 1; i < table->len; i++) {
        if (*row_at(table, i - 1) > *row_at(table, i)) {
            g_array_sort(table, compare_ids);
            return;
        }
    }
}

static void *find_row(GArray *table, uint64_t id)
{
    if (id - 1 < table->len && *row_at(table, id - 1) == id) {
        return row_at(table, id - 1);
    }
    return table->len > 0
               ? bsearch(&id, table->data, table->len, g_array_get_element_size(table), compare_ids)
               : NULL;
}

// By convention the first mapping is the program's.
static void name_mappings(PprofTables *tables)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL); // a Mapping of each path

    for (size_t i = 0; i < tables->mappings->len; i++) {
        Mapping *mapping = &g_array_index(tables->mappings, Mapping, i);
        const char *path = pprof_string(tables, mapping->file);
        const Mapping *same = g_hash_table_lookup(named, path);
        FunctionInfo code = same != NULL ? same->code : naming_binary(path, tables->arena);
        g_hash_table_insert(named, (char *)path, mapping);
        code.build_id = pprof_string(tables, mapping->build_id);
        mapping->code = code;
        if (i == 0 && code.dso != NULL && code.dso[0] != '[' && strstr(code.dso, ".so") == NULL) {
            tables->program = (TaskInfo){.exe = code.dso, .build_id = code.build_id};
        }
    }
}

bool pprof_tables_read(PprofTables *tables, const char *path, GError **error)
{
    tables->arena = arena_new();
    tables->text = g_string_new(NULL);
    tables->demangled = g_hash_table_new(NULL, NULL);
    tables->strings = g_array_new(false, false, sizeof(uint32_t));
    tables->mappings = g_array_new(false, false, sizeof(Mapping));
    tables->functions = g_array_new(false, false, sizeof(Function));
    tables->locations = g_array_new(false, false, sizeof(Location));
    tables->line_functions = g_array_new(false, false, sizeof(uint64_t));
    if (!pprof_visit(path, NULL, add_field, tables, NULL, error)) {
        return false;
    }
    if (tables->strings->len == 0 || tables->sample_type_count == 0) {
        return pprof_fail_malformed(error);
    }
    name_mappings(tables);
    sort_by_id(tables->mappings);
    sort_by_id(tables->functions);
    sort_by_id(tables->locations);
    return true;
}

// Only a program that is not position-independent is mapped low, at the addresses in its file.
static FunctionInfo describe_code(PprofTables *tables, const Location *location)
{
    const Mapping *mapping = find_row(tables->mappings, location->mapping_id);
    FunctionInfo code = mapping != NULL ? mapping->code : (FunctionInfo){0};

    code.start = location->address;
    if (mapping != NULL && mapping->start > UINT32_MAX && code.start >= mapping->start) {
        code.start += mapping->file_offset - mapping->start;
    }
    return code;
}

// NULL if the location names none there.
static Function *function_of_line(PprofTables *tables, const Location *location, size_t line)
{
    const GArray *ids = tables->line_functions;

    return line < location->line_count
               ? find_row(tables->functions,
                          g_array_index(ids, uint64_t, location->first_line + line))
               : NULL;
}

// Many functions may share one symbol, which is then demangled and kept once.
static const char *name_symbol(PprofTables *tables, const char *symbol)
{
    const char *name =
        g_hash_table_lookup(tables->demangled, symbol) ?: naming_function(symbol, tables->arena);

    if (name != symbol && name != NULL) {
        g_hash_table_insert(tables->demangled, (char *)symbol, (char *)name);
    }
    return name;
}

SourceLine pprof_add_frames(PprofTables *tables, uint64_t location_id, GArray *frames)
{
    const Location *location = find_row(tables->locations, location_id);

    if (location == NULL) {
        tables->is_broken = true;
        return (SourceLine){0};
    }
    FunctionInfo code = describe_code(tables, location);

    for (size_t i = 0; i < MAX(location->line_count, 1) && frames->len <= BATCH_DEPTH_MAX; i++) {
        Function *function = function_of_line(tables, location, i);
        FunctionInfo frame = code;
        frame.kind = i + 1 < location->line_count ? PFLEET__KIND__INLINED : code.kind;
        if (function != NULL && function->name == NULL) {
            function->name = name_symbol(tables, pprof_string(tables, function->symbol));
        }
        frame.name = function != NULL ? function->name : NULL;
        g_array_append_val(frames, frame);
    }
    const Function *innermost = function_of_line(tables, location, 0);
    return innermost != NULL ? (SourceLine){pprof_string(tables, innermost->file), location->line}
                             : (SourceLine){0};
}
