#include "aggregator/store/sqlite/lexicon.h"

#include "base/string_table.h"
#include "base/text.h"
#include "base/tuple_table.h"

typedef struct {
    uint32_t key;
    uint32_t text;
} NameEntry;

typedef struct {
    uint32_t key;
    const void *meaning;
} Entry;

typedef const void *(*Loader)(Lexicon *lexicon, uint32_t id);

struct Lexicon {
    Sql *sql;
    const Filter *filter;
    Arena *arena;
    StringTable *texts;
    TupleTable *names;
    TupleTable *functions;
    TupleTable *programs;
    TupleTable *origins;
};

Lexicon *lexicon_new(Sql *sql, const Filter *filter)
{
    Lexicon *lexicon = g_new0(Lexicon, 1);

    lexicon->sql = sql;
    lexicon->filter = filter;
    lexicon->arena = arena_new();
    lexicon->texts = string_table_new();
    lexicon->names = TUPLE_TABLE_NEW(NameEntry);
    lexicon->functions = TUPLE_TABLE_NEW(Entry);
    lexicon->programs = TUPLE_TABLE_NEW(Entry);
    lexicon->origins = TUPLE_TABLE_NEW(Entry);
    return lexicon;
}

void lexicon_free(Lexicon *lexicon)
{
    tuple_table_free(lexicon->origins);
    tuple_table_free(lexicon->programs);
    tuple_table_free(lexicon->functions);
    tuple_table_free(lexicon->names);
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

static bool matches(Globs globs, const char *text)
{
    return text_matches_any(globs.items, globs.count, text);
}

bool lexicon_keeps(const Lexicon *lexicon, KeyScope scope, const KeyValues *values)
{
    for (size_t i = 0; i < lexicon->filter->condition_count; i++) {
        const Condition *condition = &lexicon->filter->conditions[i];
        if (condition->key.scope == scope &&
            !matches(condition->globs, lexicon_text(lexicon, values->of[condition->key.id]))) {
            return false;
        }
    }
    return true;
}

static bool keeps_origin(const Lexicon *lexicon, const Origin *origin)
{
    for (size_t i = 0; i < lexicon->filter->condition_count; i++) {
        const Condition *condition = &lexicon->filter->conditions[i];
        if (condition->key.scope == SCOPE_BATCH &&
            !matches(condition->globs, origin_value(origin, &condition->key))) {
            return false;
        }
    }
    return true;
}

// Steps to the row of an id. Without one, every column reads as 0: the unknown.
static void step_to(SqlRows *rows, uint32_t id)
{
    if (!sql_next(rows) && id != 0) {
        sql_fail_damaged(rows->sql, "a name is missing");
    }
}

uint32_t lexicon_name(Lexicon *lexicon, uint32_t id)
{
    bool added = false;
    NameEntry *entry = tuple_table_put(lexicon->names, &id, &added);

    if (added) {
        g_auto(SqlRows) rows =
            SQL_ROWS(lexicon->sql, "SELECT text FROM names WHERE id = ?", sql_int(id));
        step_to(&rows, id);
        const char *text = sql_column_text(&rows, 0);
        if (g_utf8_validate(text, -1, NULL)) {
            entry->text = lexicon_intern(lexicon, text);
        } else {
            sql_fail_damaged(lexicon->sql, "a name is not UTF-8");
        }
    }
    return entry->text;
}

static uint32_t name_in(Lexicon *lexicon, const SqlRows *rows, int column)
{
    return lexicon_name(lexicon, (uint32_t)sql_column_int(rows, column));
}

static const void *load_function(Lexicon *lexicon, uint32_t id)
{
    Function *function = arena_alloc(lexicon->arena, sizeof *function);
    g_auto(SqlRows) rows = SQL_ROWS(
        lexicon->sql, "SELECT kind, dso, sym, build_id FROM functions WHERE id = ?", sql_int(id));

    step_to(&rows, id);
    if ((uint64_t)sql_column_int(&rows, 0) > PFLEET__KIND__TRUNCATED) {
        sql_fail_damaged(lexicon->sql, "a function is of no known kind");
    }
    function->symbol.kind = (uint32_t)sql_column_int(&rows, 0);
    function->dso = name_in(lexicon, &rows, 1);
    function->symbol.name = name_in(lexicon, &rows, 2);
    function->symbol.build_id = name_in(lexicon, &rows, 3);

    KeyValues values = {.of = {[KEY_DSO] = function->dso, [KEY_SYM] = function->symbol.name}};
    function->kept = lexicon_keeps(lexicon, SCOPE_FUNCTION, &values);
    function->in_focus =
        matches(lexicon->filter->focus, lexicon_text(lexicon, function->symbol.name));
    return function;
}

static const void *load_program(Lexicon *lexicon, uint32_t id)
{
    static const KeyId columns[] = {KEY_COMM,   KEY_EXE,       KEY_BUILD_ID,
                                    KEY_CGROUP, KEY_CONTAINER, KEY_UNIT};
    KeyValues *values = arena_alloc(lexicon->arena, sizeof *values);
    g_auto(SqlRows) rows =
        SQL_ROWS(lexicon->sql,
                 "SELECT comm, exe, build_id, cgroup, container, unit FROM programs WHERE id = ?",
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
        "SELECT host, labels, kernel, cpu_model, version, cpu_count FROM origins WHERE id = ?",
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
    };
    origin->kept = keeps_origin(lexicon, &origin->facts);
    return origin;
}

static const void *look_up(Lexicon *lexicon, TupleTable *table, uint32_t id, Loader load)
{
    Entry *entry = tuple_table_put(table, &id, NULL);

    if (entry->meaning == NULL) {
        entry->meaning = load(lexicon, id);
    }
    return entry->meaning;
}

const Function *lexicon_function(Lexicon *lexicon, uint32_t id)
{
    return look_up(lexicon, lexicon->functions, id, load_function);
}

const KeyValues *lexicon_program(Lexicon *lexicon, uint32_t id)
{
    return look_up(lexicon, lexicon->programs, id, load_program);
}

const KnownOrigin *lexicon_origin(Lexicon *lexicon, uint32_t id)
{
    return look_up(lexicon, lexicon->origins, id, load_origin);
}
