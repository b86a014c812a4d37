#include "store/sqlite/read/id_resolver.h"

#include "base/clock.h"
#include "base/sparse_array.h"
#include "base/string_table.h"
#include "base/text.h"
#include "store/sqlite/format/checksum.h"

typedef const void *(*Loader)(IdResolver *resolver, uint32_t id);

// The sparse arrays are by id, and count from 1.
struct IdResolver {
    Sql *sql;
    const Filter *filter;
    Arena *arena;
    StringTable *texts;
    SparseArray *names; // texts
    GPtrArray *meanings;
    SparseArray *functions; // these four are meanings
    SparseArray *programs;
    SparseArray *host_infos;
    SparseArray *events;
};

IdResolver *resolver_new(Sql *sql, const Filter *filter)
{
    IdResolver *resolver = g_new0(IdResolver, 1);

    resolver->sql = sql;
    resolver->filter = filter;
    resolver->arena = arena_new();
    resolver->texts = string_table_new();
    resolver->names = sparse_array_new();
    resolver->meanings = g_ptr_array_new();
    resolver->functions = sparse_array_new();
    resolver->programs = sparse_array_new();
    resolver->host_infos = sparse_array_new();
    resolver->events = sparse_array_new();
    return resolver;
}

void resolver_free(IdResolver *resolver)
{
    g_ptr_array_unref(resolver->events);
    g_ptr_array_unref(resolver->host_infos);
    g_ptr_array_unref(resolver->programs);
    g_ptr_array_unref(resolver->functions);
    g_ptr_array_unref(resolver->meanings);
    g_ptr_array_unref(resolver->names);
    string_table_free(resolver->texts);
    arena_free(resolver->arena);
    g_free(resolver);
}

uint32_t resolver_intern(IdResolver *resolver, const char *text)
{
    return string_table_intern(resolver->texts, text);
}

const char *resolver_text(const IdResolver *resolver, uint32_t text)
{
    return string_table_at(resolver->texts, text);
}

bool resolver_alive(const IdResolver *resolver)
{
    filter_check_alive(resolver->filter, sql_failure(resolver->sql));
    return sql_heed_cancel(resolver->sql);
}

bool resolver_matches(const IdResolver *resolver, Globs globs, const char *text)
{
    return resolver_alive(resolver) && text_matches_any(globs.items, globs.count, text);
}

// Past the deadline globs match nothing, which must fail the query and not shorten its answer.
static bool in_time(const IdResolver *resolver, bool verdict)
{
    return resolver_alive(resolver) && verdict;
}

bool resolver_keeps(const IdResolver *resolver, KeySet keys, const KeyValues *values)
{
    const char *texts[KEY_COUNT];

    if ((keys & keys_of_filter(resolver->filter)) == 0) {
        return true;
    }
    for (KeyId key = 0; key < (KeyId)KEY_COUNT; key++) {
        texts[key] = resolver_text(resolver, values->of[key]);
    }
    return in_time(resolver, filter_keeps(resolver->filter, keys, texts));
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

static uint32_t text_in(IdResolver *resolver, const SqlRows *rows, int column)
{
    const char *text = sql_column_text(rows, column);

    if (!g_utf8_validate(text, -1, NULL)) {
        sql_fail_damaged(resolver->sql, "a name is not UTF-8");
        return 0;
    }
    return resolver_intern(resolver, text);
}

uint32_t resolver_name(IdResolver *resolver, uint32_t id)
{
    uint32_t *number = sparse_array_at(resolver->names, id);

    if (*number == 0) {
        g_auto(SqlRows) rows =
            SQL_ROWS(resolver->sql, "SELECT text" INTACT_ROW("names", NAMES_COLUMNS), sql_int(id));
        step_to(&rows, id);
        *number = text_in(resolver, &rows, 0) + 1;
    }
    return *number - 1;
}

static uint32_t name_in(IdResolver *resolver, const SqlRows *rows, int column)
{
    return resolver_name(resolver, (uint32_t)sql_column_int(rows, column));
}

static const void *load_function(IdResolver *resolver, uint32_t id)
{
    Function *function = arena_alloc(resolver->arena, sizeof *function);
    g_auto(SqlRows) rows = SQL_ROWS(
        resolver->sql,
        "SELECT kind, dso, sym, build_id, start, suffix" INTACT_ROW("functions", FUNCTIONS_COLUMNS),
        sql_int(id));

    step_to(&rows, id);
    if ((uint64_t)sql_column_int(&rows, 0) > PFLEET__KIND__TRUNCATED) {
        sql_fail_damaged(resolver->sql, "a function is of no known kind");
    }
    function->symbol.kind = (uint32_t)sql_column_int(&rows, 0);
    function->dso = name_in(resolver, &rows, 1);
    function->symbol.name = text_in(resolver, &rows, 2);
    function->symbol.build_id = name_in(resolver, &rows, 3);
    function->start = (uint64_t)sql_column_int(&rows, 4);
    function->suffix = text_in(resolver, &rows, 5);

    KeyValues values = {.of = {[KEY_DSO] = function->dso, [KEY_SYM] = function->symbol.name}};
    function->kept = resolver_keeps(resolver, FUNCTION_KEYS, &values);
    return function;
}

static const void *load_program(IdResolver *resolver, uint32_t id)
{
    static const KeyId columns[] = {KEY_EXE, KEY_BUILD_ID, KEY_CGROUP, KEY_CONTAINER, KEY_UNIT};
    KeyValues *values = arena_alloc(resolver->arena, sizeof *values);
    g_auto(SqlRows) rows = SQL_ROWS(
        resolver->sql,
        "SELECT exe, build_id, cgroup, container, unit" INTACT_ROW("programs", PROGRAMS_COLUMNS),
        sql_int(id));

    step_to(&rows, id);
    *values = (KeyValues){0};
    for (int i = 0; i < (int)G_N_ELEMENTS(columns); i++) {
        values->of[columns[i]] = name_in(resolver, &rows, i);
    }
    return values;
}

static const char *const *load_labels(IdResolver *resolver, Cursor list)
{
    const char **labels = arena_alloc(resolver->arena, (list.left + 2) * sizeof *labels);
    size_t count = 0;

    while (list.left > 0 || count % 2 != 0) {
        uint32_t name = resolver_name(resolver, (uint32_t)cursor_varint(&list));
        labels[count++] = resolver_text(resolver, name);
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
    host_info->host = name_in(resolver, &rows, 0);
    host_info->facts = (HostInfo){
        .host = resolver_text(resolver, host_info->host),
        .labels = load_labels(resolver, sql_column_bytes(&rows, 1)),
        .kernel = resolver_text(resolver, name_in(resolver, &rows, 2)),
        .cpu_model = resolver_text(resolver, name_in(resolver, &rows, 3)),
        .version = resolver_text(resolver, name_in(resolver, &rows, 4)),
        .cpu_count = (uint32_t)sql_column_int(&rows, 5),
        .of_command = sql_column_int(&rows, 6) != 0,
    };
    host_info->kept =
        in_time(resolver, filter_keeps_host_info(resolver->filter, &host_info->facts));
    return host_info;
}

static const void *load_event(IdResolver *resolver, uint32_t id)
{
    EventName *event = arena_alloc(resolver->arena, sizeof *event);
    g_auto(SqlRows) rows = SQL_ROWS(
        resolver->sql, "SELECT name, unit" INTACT_ROW("events", EVENTS_COLUMNS), sql_int(id));

    step_to(&rows, id);
    event->name = resolver_text(resolver, name_in(resolver, &rows, 0));
    event->unit = resolver_text(resolver, name_in(resolver, &rows, 1));
    return event;
}

static const void *look_up(IdResolver *resolver, SparseArray *numbers, uint32_t id, Loader load)
{
    uint32_t *number = sparse_array_at(numbers, id);

    if (*number == 0) {
        g_ptr_array_add(resolver->meanings, (void *)load(resolver, id));
        *number = resolver->meanings->len;
    }
    return resolver->meanings->pdata[*number - 1];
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
        unknown_count += *sparse_array_at(resolver->functions, ids[i]) == 0;
    }
    qsort(unknown, unknown_count, sizeof *unknown, compare_ids);
    for (size_t i = 0; i < unknown_count; i++) {
        resolver_function(resolver, unknown[i]);
    }
}

const Function *resolver_function(IdResolver *resolver, uint32_t id)
{
    return look_up(resolver, resolver->functions, id, load_function);
}

const KeyValues *resolver_program(IdResolver *resolver, uint32_t id)
{
    return look_up(resolver, resolver->programs, id, load_program);
}

const EventName *resolver_event(IdResolver *resolver, uint32_t id)
{
    return look_up(resolver, resolver->events, id, load_event);
}

const KnownHostInfo *resolver_host_info(IdResolver *resolver, uint32_t id)
{
    return look_up(resolver, resolver->host_infos, id, load_host_info);
}
