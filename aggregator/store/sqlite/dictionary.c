#include "aggregator/store/sqlite/dictionary.h"

#include "aggregator/store/cgroup_path.h"
#include "base/string_table.h"
#include "base/text.h"
#include "base/tuple_table.h"

// The id of the row that `select` finds, or else of the one that `insert` makes.
#define FIND_OR_ADD(sql, select, insert, ...)                                                      \
    narrow_id(sql, SQL_NUMBER(sql, select, __VA_ARGS__) ?: SQL_INSERT(sql, insert, __VA_ARGS__))

typedef struct {
    FunctionKey key;
    uint32_t id;
} FunctionEntry;

typedef struct {
    ProgramKey key;
    uint32_t id;
} ProgramEntry;

struct Dictionary {
    Sql *sql;
    StringTable *names; // as they came
    GArray *name_ids;   // by number in `names`
    TupleTable *functions;
    TupleTable *programs;
};

Dictionary *dictionary_new(Sql *sql)
{
    Dictionary *dictionary = g_new0(Dictionary, 1);

    dictionary->sql = sql;
    dictionary->names = string_table_new();
    dictionary->name_ids = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1);
    dictionary->functions = TUPLE_TABLE_NEW(FunctionEntry);
    dictionary->programs = TUPLE_TABLE_NEW(ProgramEntry);
    return dictionary;
}

void dictionary_free(Dictionary *dictionary)
{
    tuple_table_free(dictionary->programs);
    tuple_table_free(dictionary->functions);
    g_array_unref(dictionary->name_ids);
    string_table_free(dictionary->names);
    g_free(dictionary);
}

size_t dictionary_bytes(const Dictionary *dictionary)
{
    return string_table_bytes(dictionary->names) + dictionary->name_ids->len * sizeof(uint32_t) +
           tuple_table_bytes(dictionary->functions) + tuple_table_bytes(dictionary->programs);
}

static uint32_t narrow_id(Sql *sql, int64_t id)
{
    if (id > UINT32_MAX) {
        sql_fail(sql, "the database has no ids left\nhint: move it aside, and start a new one");
    }
    return (uint32_t)id;
}

uint32_t dictionary_name(Dictionary *dictionary, const void *bytes, size_t size)
{
    uint32_t number = size > 0 ? string_table_intern_bytes(dictionary->names, bytes, size) : 0;

    if (number == dictionary->name_ids->len) {
        g_autofree char *text = text_from_bytes(bytes, size);
        uint32_t id = FIND_OR_ADD(dictionary->sql, "SELECT id FROM names WHERE text = ?",
                                  "INSERT INTO names (text) VALUES (?)", sql_text(text));
        g_array_append_val(dictionary->name_ids, id);
    }
    return g_array_index(dictionary->name_ids, uint32_t, number);
}

uint32_t dictionary_function(Dictionary *dictionary, const FunctionKey *key)
{
    FunctionEntry *entry = tuple_table_put(dictionary->functions, key, NULL);

    if (entry->id == 0) {
        entry->id = FIND_OR_ADD(
            dictionary->sql,
            "SELECT id FROM functions WHERE (kind, dso, sym, build_id, start) = (?, ?, ?, ?, ?)",
            "INSERT INTO functions (kind, dso, sym, build_id, start) VALUES (?, ?, ?, ?, ?)",
            sql_int(key->kind), sql_int(key->dso), sql_int(key->sym), sql_int(key->build_id),
            sql_int((int64_t)key->start));
    }
    return entry->id;
}

static uint32_t add_program(Dictionary *dictionary, const ProgramKey *key)
{
    Sql *sql = dictionary->sql;
    g_auto(SqlRows) rows =
        SQL_ROWS(sql, "SELECT text FROM names WHERE id = ?", sql_int(key->cgroup));
    const char *cgroup = sql_next(&rows) ? sql_column_text(&rows, 0) : "";
    g_autofree char *container = cgroup_path_container(cgroup);
    g_autofree char *unit = cgroup_path_unit(cgroup);
    uint32_t container_id = dictionary_name(dictionary, container, strlen(container));
    uint32_t unit_id = dictionary_name(dictionary, unit, strlen(unit));

    return narrow_id(
        sql, SQL_INSERT(sql,
                        "INSERT INTO programs (comm, exe, build_id, cgroup, container, unit) "
                        "VALUES (?, ?, ?, ?, ?, ?)",
                        sql_int(key->comm), sql_int(key->exe), sql_int(key->build_id),
                        sql_int(key->cgroup), sql_int(container_id), sql_int(unit_id)));
}

uint32_t dictionary_program(Dictionary *dictionary, const ProgramKey *key)
{
    ProgramEntry *entry = tuple_table_put(dictionary->programs, key, NULL);

    if (entry->id == 0) {
        entry->id = (uint32_t)SQL_NUMBER(
            dictionary->sql,
            "SELECT id FROM programs WHERE (comm, exe, build_id, cgroup) = (?, ?, ?, ?)",
            sql_int(key->comm), sql_int(key->exe), sql_int(key->build_id), sql_int(key->cgroup));
    }
    if (entry->id == 0) {
        entry->id = add_program(dictionary, key);
    }
    return entry->id;
}

uint32_t dictionary_event(Dictionary *dictionary, uint32_t name, uint32_t unit)
{
    return FIND_OR_ADD(dictionary->sql, "SELECT id FROM events WHERE (name, unit) = (?, ?)",
                       "INSERT INTO events (name, unit) VALUES (?, ?)", sql_int(name),
                       sql_int(unit));
}

uint32_t dictionary_origin(Dictionary *dictionary, const OriginKey *key)
{
    return FIND_OR_ADD(dictionary->sql,
                       "SELECT id FROM origins WHERE "
                       "(host, labels, kernel, cpu_model, cpu_count, version) = (?, ?, ?, ?, ?, ?)",
                       "INSERT INTO origins (host, labels, kernel, cpu_model, cpu_count, version) "
                       "VALUES (?, ?, ?, ?, ?, ?)",
                       sql_int(key->host), sql_blob(key->labels->str, key->labels->len),
                       sql_int(key->kernel), sql_int(key->cpu_model), sql_int(key->cpu_count),
                       sql_int(key->version));
}
