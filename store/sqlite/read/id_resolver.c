#include "store/sqlite/read/id_resolver.h"

#include "base/flat_map.h"
#include "base/sparse_array.h"
#include "base/string_table.h"
#include "store/sqlite/format/checksum.h"
#include "store/sqlite/format/schema.h"

typedef enum {
    ROWS_OF_THREADS,
    ROWS_OF_FUNCTIONS,
    ROWS_OF_PROGRAMS,
    ROWS_OF_HOST_INFOS,
    ROWS_OF_EVENTS,
} RowKind;

typedef const void *(*RowLoader)(IdResolver *resolver, uint32_t id);

struct IdResolver {
    Sql *sql;
    const Filter *filter;
    Arena *arena;
    StringTable *texts;
    SparseArray *names; // by id: one more than the number of its text
    GPtrArray *rows;
    FlatMap row_numbers; // by kind and id: a place in `rows`, from 1
};

IdResolver *resolver_new(Sql *sql, const Filter *filter)
{
    IdResolver resolver = {sql,
                           filter,
                           arena_new(),
                           string_table_new(),
                           sparse_array_new(),
                           g_ptr_array_new(),
                           flat_map_new(2)};

    return g_memdup2(&resolver, sizeof resolver);
}

void resolver_free(IdResolver *resolver)
{
    flat_map_clear(&resolver->row_numbers);
    g_ptr_array_unref(resolver->rows);
    g_ptr_array_unref(resolver->names);
    string_table_free(resolver->texts);
    arena_free(resolver->arena);
    g_free(resolver);
}

uint32_t resolver_intern_values(IdResolver *resolver, GString *packed)
{
    g_autoptr(GString) values = packed;

    return string_table_intern_bytes(resolver->texts, values->str, values->len);
}

const char *resolver_text(const IdResolver *resolver, uint32_t text)
{
    return string_table_at(resolver->texts, text);
}

bool resolver_alive(const IdResolver *resolver)
{
    filter_check_alive(resolver->filter, sql_failure(resolver->sql));
    return sql_check_cancelled(resolver->sql);
}

// Past the deadline globs match nothing, which must fail the query and not shorten its answer.
static bool in_time(const IdResolver *resolver, bool is_kept)
{
    if (!is_kept) {
        resolver_alive(resolver);
    }
    return is_kept;
}

bool resolver_keeps(const IdResolver *resolver, KeyScope scope, const KeySubject *subject)
{
    return in_time(resolver, filter_keeps(resolver->filter, scope, subject));
}

// What follows the columns in a statement that reads the row of an id, unless it is damaged.
#define INTACT_ROW(table, columns)                                                                 \
    " FROM " CHECKED(table) " WHERE id = ? AND NOT " IS_DAMAGED(columns)

// Steps to the row of an id. Without one, every column reads as 0: the unknown.
static void step_to(SqlRows *rows, uint32_t id)
{
    if (!sql_next(rows) && id != 0) {
        sql_fail_damaged(rows->sql, "a name is missing or has changed");
    }
}

static const char *text_in(IdResolver *resolver, const SqlRows *rows, int column)
{
    const char *text = sql_column_text(rows, column);

    if (!g_utf8_validate(text, -1, NULL)) {
        sql_fail_damaged(resolver->sql, "a name is not UTF-8");
        return "";
    }
    return text;
}

const char *resolver_name_text(IdResolver *resolver, uint32_t id)
{
    uint32_t *number = sparse_array_at(resolver->names, id);

    if (*number == 0) {
        g_auto(SqlRows) rows =
            SQL_ROWS(resolver->sql, "SELECT text" INTACT_ROW("names", NAMES_COLUMNS), sql_int(id));
        step_to(&rows, id);
        *number = string_table_intern(resolver->texts, text_in(resolver, &rows, 0)) + 1;
    }
    return resolver_text(resolver, *number - 1);
}

static const char *name_in(IdResolver *resolver, const SqlRows *rows, int column)
{
    return resolver_name_text(resolver, (uint32_t)sql_column_int(rows, column));
}

static const void *load_thread(IdResolver *resolver, uint32_t name)
{
    StoredText *thread = arena_alloc(resolver->arena, sizeof *thread);

    *thread = stored_text_unpack(resolver_name_text(resolver, name), resolver->arena);
    return thread;
}

static const void *load_function(IdResolver *resolver, uint32_t id)
{
    StoredFunction *function = arena_alloc(resolver->arena, sizeof *function);
    g_auto(SqlRows) rows = SQL_ROWS(
        resolver->sql,
        "SELECT kind, dso, sym, build_id, start, suffix" INTACT_ROW("functions", FUNCTIONS_COLUMNS),
        sql_int(id));

    step_to(&rows, id);
    uint64_t kind = (uint64_t)sql_column_int(&rows, 0);
    *function = (StoredFunction){
        .kind = (Pfleet__Kind)(kind % (1 << FUNCTION_KIND_BITS)),
        .language = resolver_name_text(resolver, (uint32_t)(kind >> FUNCTION_KIND_BITS)),
        .dso = name_in(resolver, &rows, 1),
        .name = arena_strdup(resolver->arena, text_in(resolver, &rows, 2)),
        .build_id = name_in(resolver, &rows, 3),
        .start = (uint64_t)sql_column_int(&rows, 4),
        .suffix = resolver_text(resolver,
                                string_table_intern(resolver->texts, text_in(resolver, &rows, 5))),
    };
    if (function->kind > PFLEET__KIND__TRUNCATED) {
        sql_fail_damaged(resolver->sql, "a function is of no known kind");
    }
    return function;
}

static const void *load_program(IdResolver *resolver, uint32_t id)
{
    StoredProgram *program = arena_alloc(resolver->arena, sizeof *program);
    const char *parts[PROGRAM_PARTS];
    g_auto(SqlRows) rows = SQL_ROWS(
        resolver->sql,
        "SELECT exe, build_id, cgroup, container, unit" INTACT_ROW("programs", PROGRAMS_COLUMNS),
        sql_int(id));

    step_to(&rows, id);
    for (int i = 0; i < PROGRAM_PARTS; i++) {
        parts[i] = name_in(resolver, &rows, i);
    }
    *program = entries_read_program(parts, resolver->arena);
    return program;
}

static const char *const *load_labels(IdResolver *resolver, Cursor list)
{
    const char **labels = arena_alloc(resolver->arena, (list.left + 2) * sizeof *labels);
    size_t count = 0;

    while (list.left > 0 || count % 2 != 0) {
        labels[count++] = resolver_name_text(resolver, (uint32_t)cursor_varint(&list));
    }
    labels[count] = NULL;
    if (list.failed) {
        sql_fail_damaged(resolver->sql, "a host's labels");
    }
    return labels;
}

static const void *load_host_info(IdResolver *resolver, uint32_t id)
{
    KnownHostInfo *host_info = arena_alloc(resolver->arena, sizeof *host_info);
    g_auto(SqlRows) rows = SQL_ROWS(
        resolver->sql,
        "SELECT host, labels, kernel, cpu_model, version, cpu_count, of_command" INTACT_ROW(
            "origins", HOST_INFOS_COLUMNS),
        sql_int(id));

    step_to(&rows, id);
    HostInfo stored = {
        .host = name_in(resolver, &rows, 0),
        .labels = load_labels(resolver, sql_column_bytes(&rows, 1)),
        .kernel = name_in(resolver, &rows, 2),
        .cpu_model = name_in(resolver, &rows, 3),
        .version = name_in(resolver, &rows, 4),
        .cpu_count = (uint32_t)sql_column_int(&rows, 5),
        .of_command = sql_column_int(&rows, 6) != 0,
    };
    host_info->info = entries_read_host_info(stored, resolver->arena);
    host_info->host = string_table_intern(resolver->texts, stored.host);
    host_info->kept = in_time(resolver, filter_keeps_host_info(resolver->filter, &host_info->info));
    return host_info;
}

static const void *load_event(IdResolver *resolver, uint32_t id)
{
    EventName *event = arena_alloc(resolver->arena, sizeof *event);
    g_auto(SqlRows) rows = SQL_ROWS(
        resolver->sql, "SELECT name, unit" INTACT_ROW("events", EVENTS_COLUMNS), sql_int(id));

    step_to(&rows, id);
    *event = entries_read_event(name_in(resolver, &rows, 0), name_in(resolver, &rows, 1),
                                resolver->arena);
    return event;
}

static const void *look_up(IdResolver *resolver, RowKind kind, uint32_t id, RowLoader load)
{
    uint32_t *number = FLAT_MAP_PUT(&resolver->row_numbers, kind, id); // no loader adds to the map

    if (*number == 0) {
        g_ptr_array_add(resolver->rows, (void *)load(resolver, id));
        *number = resolver->rows->len;
    }
    return resolver->rows->pdata[*number - 1];
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

void resolver_load_functions(IdResolver *resolver, const uint32_t *ids, size_t count)
{
    g_autofree uint32_t *unknown = g_new(uint32_t, count + 1);
    size_t unknown_count = 0;

    for (size_t i = 0; i < count; i++) {
        unknown[unknown_count] = ids[i];
        unknown_count += FLAT_MAP_GET(&resolver->row_numbers, ROWS_OF_FUNCTIONS, ids[i]) == 0;
    }
    qsort(unknown, unknown_count, sizeof *unknown, compare_ids);
    for (size_t i = 0; i < unknown_count; i++) {
        resolver_function(resolver, unknown[i]);
    }
}

const StoredText *resolver_thread(IdResolver *resolver, uint32_t name)
{
    return look_up(resolver, ROWS_OF_THREADS, name, load_thread);
}

const StoredFunction *resolver_function(IdResolver *resolver, uint32_t id)
{
    return look_up(resolver, ROWS_OF_FUNCTIONS, id, load_function);
}

const StoredProgram *resolver_program(IdResolver *resolver, uint32_t id)
{
    return look_up(resolver, ROWS_OF_PROGRAMS, id, load_program);
}

const EventName *resolver_event(IdResolver *resolver, uint32_t id)
{
    return look_up(resolver, ROWS_OF_EVENTS, id, load_event);
}

const KnownHostInfo *resolver_host_info(IdResolver *resolver, uint32_t id)
{
    return look_up(resolver, ROWS_OF_HOST_INFOS, id, load_host_info);
}

CodeSite resolver_site(IdResolver *resolver, const TreeSite *site)
{
    return (CodeSite){
        .build_id = resolver_name_text(resolver, site->build_id),
        .file = resolver_name_text(resolver, site->file),
        .line = site->line,
        .start_line = site->start_line,
        .address = site->address,
    };
}
