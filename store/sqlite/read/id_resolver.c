#include "store/sqlite/read/id_resolver.h"

#include "base/clock.h"
#include "base/sparse_array.h"
#include "base/string_table.h"
#include "base/text.h"
#include "store/sqlite/format/checksum.h"

typedef const void *(*Loader)(Lexicon *lexicon, uint32_t id);

// The sparse arrays are by id, and count from 1.
struct Lexicon {
    Sql *sql;
    const Filter *filter;
    Arena *arena;
    StringTable *texts;
    SparseArray *names; // texts
    GPtrArray *meanings;
    SparseArray *functions; // these four are meanings
    SparseArray *programs;
    SparseArray *origins;
    SparseArray *events;
};

Lexicon *lexicon_new(Sql *sql, const Filter *filter)
{
    Lexicon *lexicon = g_new0(Lexicon, 1);

    lexicon->sql = sql;
    lexicon->filter = filter;
    lexicon->arena = arena_new();
    lexicon->texts = string_table_new();
    lexicon->names = sparse_array_new();
    lexicon->meanings = g_ptr_array_new();
    lexicon->functions = sparse_array_new();
    lexicon->programs = sparse_array_new();
    lexicon->origins = sparse_array_new();
    lexicon->events = sparse_array_new();
    return lexicon;
}

void lexicon_free(Lexicon *lexicon)
{
    g_ptr_array_unref(lexicon->events);
    g_ptr_array_unref(lexicon->origins);
    g_ptr_array_unref(lexicon->programs);
    g_ptr_array_unref(lexicon->functions);
    g_ptr_array_unref(lexicon->meanings);
    g_ptr_array_unref(lexicon->names);
    string_table_free(lexicon->texts);
    arena_free(lexicon->arena);
    g_free(lexicon);
}

uint32_t lexicon_intern(Lexicon *lexicon, const char *text)
{
    return string_table_intern(lexicon->texts, text);
}

const char *lexicon_text(const Lexicon *lexicon, uint32_t text)
{
    return string_table_at(lexicon->texts, text);
}

bool lexicon_alive(const Lexicon *lexicon)
{
    filter_check_alive(lexicon->filter, sql_failure(lexicon->sql));
    return sql_heed_cancel(lexicon->sql);
}

bool lexicon_matches(const Lexicon *lexicon, Globs globs, const char *text)
{
    return lexicon_alive(lexicon) && text_matches_any(globs.items, globs.count, text);
}

// Past the deadline globs match nothing, which must fail the query and not shorten its answer.
static bool in_time(const Lexicon *lexicon, bool verdict)
{
    return lexicon_alive(lexicon) && verdict;
}

bool lexicon_keeps(const Lexicon *lexicon, KeySet keys, const KeyValues *values)
{
    const char *texts[KEY_COUNT];

    if ((keys & keys_of_filter(lexicon->filter)) == 0) {
        return true;
    }
    for (KeyId key = 0; key < (KeyId)KEY_COUNT; key++) {
        texts[key] = lexicon_text(lexicon, values->of[key]);
    }
    return in_time(lexicon, filter_keeps(lexicon->filter, keys, texts));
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

static uint32_t text_in(Lexicon *lexicon, const SqlRows *rows, int column)
{
    const char *text = sql_column_text(rows, column);

    if (!g_utf8_validate(text, -1, NULL)) {
        sql_fail_damaged(lexicon->sql, "a name is not UTF-8");
        return 0;
    }
    return lexicon_intern(lexicon, text);
}

uint32_t lexicon_name(Lexicon *lexicon, uint32_t id)
{
    uint32_t *number = sparse_array_at(lexicon->names, id);

    if (*number == 0) {
        g_auto(SqlRows) rows =
            SQL_ROWS(lexicon->sql, "SELECT text" INTACT_ROW("names", NAMES_COLUMNS), sql_int(id));
        step_to(&rows, id);
        *number = text_in(lexicon, &rows, 0) + 1;
    }
    return *number - 1;
}

static uint32_t name_in(Lexicon *lexicon, const SqlRows *rows, int column)
{
    return lexicon_name(lexicon, (uint32_t)sql_column_int(rows, column));
}

static const void *load_function(Lexicon *lexicon, uint32_t id)
{
    Function *function = arena_alloc(lexicon->arena, sizeof *function);
    g_auto(SqlRows) rows = SQL_ROWS(
        lexicon->sql,
        "SELECT kind, dso, sym, build_id, start, suffix" INTACT_ROW("functions", FUNCTIONS_COLUMNS),
        sql_int(id));

    step_to(&rows, id);
    if ((uint64_t)sql_column_int(&rows, 0) > PFLEET__KIND__TRUNCATED) {
        sql_fail_damaged(lexicon->sql, "a function is of no known kind");
    }
    function->symbol.kind = (uint32_t)sql_column_int(&rows, 0);
    function->dso = name_in(lexicon, &rows, 1);
    function->symbol.name = text_in(lexicon, &rows, 2);
    function->symbol.build_id = name_in(lexicon, &rows, 3);
    function->start = (uint64_t)sql_column_int(&rows, 4);
    function->suffix = text_in(lexicon, &rows, 5);

    KeyValues values = {.of = {[KEY_DSO] = function->dso, [KEY_SYM] = function->symbol.name}};
    function->kept = lexicon_keeps(lexicon, FUNCTION_KEYS, &values);
    return function;
}

static const void *load_program(Lexicon *lexicon, uint32_t id)
{
    static const KeyId columns[] = {KEY_EXE, KEY_BUILD_ID, KEY_CGROUP, KEY_CONTAINER, KEY_UNIT};
    KeyValues *values = arena_alloc(lexicon->arena, sizeof *values);
    g_auto(SqlRows) rows = SQL_ROWS(
        lexicon->sql,
        "SELECT exe, build_id, cgroup, container, unit" INTACT_ROW("programs", PROGRAMS_COLUMNS),
        sql_int(id));

    step_to(&rows, id);
    *values = (KeyValues){0};
    for (int i = 0; i < (int)G_N_ELEMENTS(columns); i++) {
        values->of[columns[i]] = name_in(lexicon, &rows, i);
    }
    return values;
}

static const char *const *load_labels(Lexicon *lexicon, Cursor list)
{
    const char **labels = arena_alloc(lexicon->arena, (list.left + 2) * sizeof *labels);
    size_t count = 0;

    while (list.left > 0 || count % 2 != 0) {
        uint32_t name = lexicon_name(lexicon, (uint32_t)cursor_varint(&list));
        labels[count++] = lexicon_text(lexicon, name);
    }
    labels[count] = NULL;
    if (list.failed) {
        sql_fail_damaged(lexicon->sql, "a host's labels");
    }
    return labels;
}

static const void *load_origin(Lexicon *lexicon, uint32_t id)
{
    KnownOrigin *origin = arena_alloc(lexicon->arena, sizeof *origin);
    g_auto(SqlRows) rows = SQL_ROWS(
        lexicon->sql,
        "SELECT host, labels, kernel, cpu_model, version, cpu_count, of_command" INTACT_ROW(
            "origins", ORIGINS_COLUMNS),
        sql_int(id));

    step_to(&rows, id);
    origin->host = name_in(lexicon, &rows, 0);
    origin->facts = (Origin){
        .host = lexicon_text(lexicon, origin->host),
        .labels = load_labels(lexicon, sql_column_bytes(&rows, 1)),
        .kernel = lexicon_text(lexicon, name_in(lexicon, &rows, 2)),
        .cpu_model = lexicon_text(lexicon, name_in(lexicon, &rows, 3)),
        .version = lexicon_text(lexicon, name_in(lexicon, &rows, 4)),
        .cpu_count = (uint32_t)sql_column_int(&rows, 5),
        .of_command = sql_column_int(&rows, 6) != 0,
    };
    origin->kept = in_time(lexicon, filter_keeps_origin(lexicon->filter, &origin->facts));
    return origin;
}

static const void *load_event(Lexicon *lexicon, uint32_t id)
{
    EventName *event = arena_alloc(lexicon->arena, sizeof *event);
    g_auto(SqlRows) rows = SQL_ROWS(
        lexicon->sql, "SELECT name, unit" INTACT_ROW("events", EVENTS_COLUMNS), sql_int(id));

    step_to(&rows, id);
    event->name = lexicon_text(lexicon, name_in(lexicon, &rows, 0));
    event->unit = lexicon_text(lexicon, name_in(lexicon, &rows, 1));
    return event;
}

static const void *look_up(Lexicon *lexicon, SparseArray *numbers, uint32_t id, Loader load)
{
    uint32_t *number = sparse_array_at(numbers, id);

    if (*number == 0) {
        g_ptr_array_add(lexicon->meanings, (void *)load(lexicon, id));
        *number = lexicon->meanings->len;
    }
    return lexicon->meanings->pdata[*number - 1];
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

void lexicon_load_functions(Lexicon *lexicon, const uint32_t *ids, size_t count)
{
    g_autofree uint32_t *unknown = g_new(uint32_t, count + 1);
    size_t unknown_count = 0;

    for (size_t i = 0; i < count; i++) {
        unknown[unknown_count] = ids[i];
        unknown_count += *sparse_array_at(lexicon->functions, ids[i]) == 0;
    }
    qsort(unknown, unknown_count, sizeof *unknown, compare_ids);
    for (size_t i = 0; i < unknown_count; i++) {
        lexicon_function(lexicon, unknown[i]);
    }
}

const Function *lexicon_function(Lexicon *lexicon, uint32_t id)
{
    return look_up(lexicon, lexicon->functions, id, load_function);
}

const KeyValues *lexicon_program(Lexicon *lexicon, uint32_t id)
{
    return look_up(lexicon, lexicon->programs, id, load_program);
}

const EventName *lexicon_event(Lexicon *lexicon, uint32_t id)
{
    return look_up(lexicon, lexicon->events, id, load_event);
}

const KnownOrigin *lexicon_origin(Lexicon *lexicon, uint32_t id)
{
    return look_up(lexicon, lexicon->origins, id, load_origin);
}
