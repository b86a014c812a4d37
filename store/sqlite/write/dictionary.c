#include "store/sqlite/write/dictionary.h"

#define XXH_INLINE_ALL // most names are short
#include <xxhash.h>

#include "base/flat_map.h"
#include "base/text.h"
#include "store/entries.h"
#include "store/sqlite/format/levels.h"
#include "store/sqlite/format/schema.h"
#include "store/sqlite/format/uploaded_symbols.h"
#include "store/sqlite/write/dictionary_tables.h"

typedef struct {
    // These two read only the index. They give an entry's id, the checksum of its key, and whether
    // that is the key in the parameters.
    const char *entry_from;
    const char *entry_before;
    const char *intact_row; // of an id and the checksum of a key
    const char *insert;
    const char *stamp;
    const char *set_checksum;
} DictionaryStatements;

#define ENTRY(table, key, places, comparison, order)                                               \
    "SELECT id, checksum(" key "), (" key ") = (" places ") FROM " table " WHERE (" key            \
    ") " comparison " (" places ") ORDER BY " order " LIMIT 1"

#define STATEMENTS(table, columns, key, descending, places)                                        \
    {                                                                                              \
        .entry_from = ENTRY(table, key, places, ">=", key),                                        \
        .entry_before = ENTRY(table, key, places, "<", descending),                                \
        .intact_row = "SELECT day, checksum NOTNULL FROM " table " WHERE id = ? AND checksum(" key \
                      ") = ? AND NOT " IS_DAMAGED(columns),                                        \
        .insert = "INSERT INTO " table " (day, " key ") VALUES (?1, " places ")",                  \
        .stamp = "UPDATE " table " SET day = ? WHERE id = ?",                                      \
        .set_checksum = SET_CHECKSUM(table, columns),                                              \
    }

static const DictionaryStatements names = NAMES_TABLE(STATEMENTS);
static const DictionaryStatements functions = FUNCTIONS_TABLE(STATEMENTS);
static const DictionaryStatements programs = PROGRAMS_TABLE(STATEMENTS);
static const DictionaryStatements events = EVENTS_TABLE(STATEMENTS);
static const DictionaryStatements host_infos = HOST_INFOS_TABLE(STATEMENTS);

typedef struct {
    uint32_t id; // 0 if there is none
    int64_t day;
    bool has_checksum;
} DictionaryRow;

// The parameters of a table's statements: the day to stamp a row with, and then its key.
#define ROW_KEY(dictionary, ...) SQL_VALUES(sql_int((dictionary)->day), __VA_ARGS__)

// Known ids are remembered by 96 bits of a hash of their key, which takes far less memory than the
// text. The seed is random, so a sender cannot make two keys collide.
typedef struct {
    uint32_t words[3];
} Fingerprint;

void dictionary_forget(Dictionary *dictionary)
{
    flat_map_clear(&dictionary->ids);
}

void dictionary_prepare(Dictionary *dictionary, Sql *sql, int64_t day, size_t bytes_max)
{
    if (dictionary->ids.slots == NULL || day > dictionary->day ||
        flat_map_bytes(&dictionary->ids) > bytes_max) {
        dictionary_forget(dictionary);
        *dictionary = (Dictionary){sql, day, (uint64_t)g_random_int() << 32 | g_random_int(),
                                   flat_map_new(3)};
    }
}

// The key of a row is its table, some numbers and some bytes.
static inline Fingerprint fingerprint_of(const Dictionary *dictionary,
                                         const DictionaryStatements *table,
                                         const uint64_t numbers[static 3],
                                         ProtobufCBinaryData bytes)
{
    XXH128_hash_t text = XXH3_128bits_withSeed(bytes.data, bytes.len, dictionary->seed);
    uint64_t all[] = {text.low64, text.high64, (uintptr_t)table,
                      numbers[0], numbers[1],  numbers[2]};
    XXH128_hash_t hash = XXH3_128bits_withSeed(all, sizeof all, dictionary->seed);

    return (Fingerprint){
        {(uint32_t)hash.low64, (uint32_t)(hash.low64 >> 32), (uint32_t)hash.high64}};
}

static uint32_t recall(const Dictionary *dictionary, const Fingerprint *fingerprint)
{
    return *flat_map_find(&dictionary->ids, fingerprint->words, 3);
}

static uint32_t remember(Dictionary *dictionary, const Fingerprint *fingerprint, uint32_t id)
{
    return *flat_map_put(&dictionary->ids, fingerprint->words, 3) = id;
}

// Checks an entry of the index against its row, and gives that row if it has the key.
static DictionaryRow read_entry(Sql *sql, const DictionaryStatements *table, const char *select,
                                const SqlValue *values)
{
    g_auto(SqlRows) entry = sql_rows(sql, select, values);

    if (!sql_next(&entry)) {
        return (DictionaryRow){0};
    }
    int64_t id = sql_column_int(&entry, 0);
    g_auto(SqlRows) row = sql_rows(sql, table->intact_row,
                                   SQL_VALUES(sql_int(id), sql_int(sql_column_int(&entry, 1))));

    if (!sql_next(&row)) {
        sql_fail_damaged(sql, "a name");
    }
    return sql_ok(sql) && sql_column_int(&entry, 2) != 0
               ? (DictionaryRow){(uint32_t)id, sql_column_int(&row, 0),
                                 sql_column_int(&row, 1) != 0}
               : (DictionaryRow){0};
}

// Finds the row with a key, adds it if it is new, and stamps it with the day.
//
// A search that a damaged entry leads astray ends beside that entry. So a key is known to be new
// only when the entries on both sides are intact; otherwise it could get a second id.
static DictionaryRow find_or_add(Dictionary *dictionary, const DictionaryStatements *table,
                                 const SqlValue *values)
{
    Sql *sql = dictionary->sql;
    DictionaryRow row = read_entry(sql, table, table->entry_from, values);

    if (row.id == 0) {
        read_entry(sql, table, table->entry_before, values);
        int64_t id = sql_insert(sql, table->insert, values);
        if (id > INT32_MAX) {
            sql_fail(sql, "the database has no ids left\nhint: move it aside, and start a new one");
        }
        return (DictionaryRow){.id = (uint32_t)id};
    }
    if (row.day < dictionary->day) {
        sql_number(sql, table->stamp, SQL_VALUES(values[0], sql_int(row.id)));
    }
    return row;
}

// Gives the id of a row whose columns are all set.
static uint32_t finish_row(Dictionary *dictionary, const DictionaryStatements *table,
                           DictionaryRow row)
{
    if (!row.has_checksum) {
        sql_number(dictionary->sql, table->set_checksum, SQL_VALUES(sql_int(row.id)));
    }
    return row.id;
}

uint32_t dictionary_name(Dictionary *dictionary, ProtobufCBinaryData bytes, NameLife life)
{
    Fingerprint fingerprint = fingerprint_of(dictionary, &names, (uint64_t[3]){life}, bytes);
    uint32_t id = recall(dictionary, &fingerprint);

    if (id != 0 || bytes.len == 0) {
        return id;
    }
    g_autofree char *text = text_from_bytes(bytes.data, bytes.len);
    DictionaryRow row = find_or_add(dictionary, &names, ROW_KEY(dictionary, sql_text(text)));
    if (life == NAME_LASTING) {
        SQL_RUN(dictionary->sql,
                "UPDATE names SET lasting = 1, checksum = NULL WHERE id = ? AND NOT lasting",
                sql_int(row.id));
        row.has_checksum = false;
    }
    return remember(dictionary, &fingerprint, finish_row(dictionary, &names, row));
}

static char *name_text(const Dictionary *dictionary, uint32_t name)
{
    g_auto(SqlRows) rows =
        SQL_ROWS(dictionary->sql, "SELECT text FROM names WHERE id = ?", sql_int(name));

    return g_strdup(sql_next(&rows) ? sql_column_text(&rows, 0) : "");
}

static int64_t kind_column(const FunctionKey *key)
{
    return (int64_t)key->language << FUNCTION_KIND_BITS | key->kind;
}

void dictionary_note_language_variant(Sql *sql, int64_t function)
{
    if (SQL_NUMBER(sql,
                   "SELECT 1 FROM functions AS own CROSS JOIN functions AS other "
                   "USING (sym, dso, build_id, start) "
                   "WHERE own.id = ?1 AND other.id != ?1 AND own.kind % ?2 = other.kind % ?2",
                   sql_int(function), sql_int(1 << FUNCTION_KIND_BITS)) != 0) {
        mark_set(sql, MARK_LANGUAGE_VARIANTS, 1);
    }
}

static uint32_t store_function(Dictionary *dictionary, const FunctionKey *key, const char *name,
                               const char *suffix)
{
    g_autofree char *sym = g_strconcat(name, suffix, NULL);
    DictionaryRow row =
        find_or_add(dictionary, &functions,
                    ROW_KEY(dictionary, sql_text(sym), sql_int(key->dso), sql_int(kind_column(key)),
                            sql_int(key->build_id), sql_int((int64_t)key->start)));

    if (!row.has_checksum && key->start != 0 && suffix[0] != '\0') {
        SQL_RUN(dictionary->sql, "UPDATE functions SET suffix = ? WHERE id = ?", sql_text(suffix),
                sql_int(row.id));
    }
    if (!row.has_checksum) {
        dictionary_note_language_variant(dictionary->sql, row.id);
    }
    return finish_row(dictionary, &functions, row);
}

static uint32_t name_and_store(Dictionary *dictionary, UploadedSymbols *uploaded,
                               const FunctionKey *key)
{
    g_autofree char *text = text_from_bytes(key->symbol.data, key->symbol.len);

    if (key->start == 0) {
        return store_function(dictionary, key, text, "");
    }
    const Span *span =
        key->build_id != 0 ? uploaded_symbols_function(uploaded, key->build_id, key->start) : NULL;
    if (span != NULL) {
        return store_function(dictionary, &(FunctionKey){key->kind, key->language, key->dso},
                              span->name, text);
    }
    g_autofree char *dso = name_text(dictionary, key->dso);
    g_autofree char *place = unnamed_function_name(dso, key->start);
    return store_function(dictionary, key, place, text);
}

void dictionary_functions(Dictionary *dictionary, const FunctionKey *keys, size_t count,
                          uint32_t *ids)
{
    g_autofree Fingerprint *fingerprints = g_new(Fingerprint, count + 1);
    g_autoptr(UploadedSymbols) uploaded = uploaded_symbols_new(dictionary->sql);

    for (size_t i = 0; i < count; i++) {
        const FunctionKey *key = &keys[i];
        uint64_t numbers[] = {(uint64_t)kind_column(key), (uint64_t)key->dso << 32 | key->build_id,
                              key->start};
        fingerprints[i] = fingerprint_of(dictionary, &functions, numbers, key->symbol);
        __builtin_prefetch(flat_map_home(&dictionary->ids, fingerprints[i].words, 3));
    }
    for (size_t i = 0; i < count; i++) {
        ids[i] = recall(dictionary, &fingerprints[i])
                     ?: remember(dictionary, &fingerprints[i],
                                 name_and_store(dictionary, uploaded, &keys[i]));
    }
}

// Comparisons pass over an entry in which a number has become NULL. A second id would do most harm
// to an event, by splitting it in two, and their table is small enough to be read whole.
static void check_event_is_unique(Sql *sql, const SqlValue *values)
{
    if (SQL_NUMBER(sql, "SELECT count(*) FROM events NOT INDEXED WHERE (name, unit) = (?, ?)",
                   values[1], values[2]) > 1) {
        sql_fail_damaged(sql, "an event");
    }
}

// The id of a row that has nothing but its key. That is up to six 32-bit numbers and one blob.
static uint32_t intern_row(Dictionary *dictionary, const DictionaryStatements *table,
                           const SqlValue *values)
{
    uint64_t numbers[3] = {0};
    ProtobufCBinaryData bytes = bytes_of_text("");

    for (size_t i = 1, count = 0; values[i].type != 0; i++) {
        if (values[i].type == SQLITE_BLOB) {
            bytes = (ProtobufCBinaryData){(size_t)values[i].number, (uint8_t *)values[i].bytes};
        } else {
            numbers[count / 2] = numbers[count / 2] << 32 | (uint32_t)values[i].number;
            count++;
        }
    }
    Fingerprint fingerprint = fingerprint_of(dictionary, table, numbers, bytes);
    uint32_t id = recall(dictionary, &fingerprint);
    if (id != 0) {
        return id;
    }
    DictionaryRow row = find_or_add(dictionary, table, values);
    if (table == &events && !row.has_checksum) {
        check_event_is_unique(dictionary->sql, values);
    }
    return remember(dictionary, &fingerprint, finish_row(dictionary, table, row));
}

static SqlValue name_value(BatchNames *batch_names, uint32_t string, NameLife life)
{
    return sql_int(batch_name(batch_names, string, life));
}

uint32_t dictionary_program(BatchNames *batch_names, uint32_t task, const char *attributes)
{
    const Pfleet__Tasks *tasks = batch_names->batch->tasks;
    Dictionary *dictionary = batch_names->dictionary;

    return intern_row(
        dictionary, &programs,
        ROW_KEY(dictionary, name_value(batch_names, tasks->exe[task - 1], NAME_DETAIL),
                name_value(batch_names, tasks->build_id[task - 1], NAME_DETAIL),
                name_value(batch_names, tasks->cgroup[task - 1], NAME_DETAIL),
                sql_int(dictionary_text(dictionary, attributes, NAME_DETAIL)), sql_int(0)));
}

uint32_t dictionary_event(BatchNames *batch_names, uint32_t event, uint32_t unit_name)
{
    Dictionary *dictionary = batch_names->dictionary;

    return intern_row(
        dictionary, &events,
        ROW_KEY(dictionary, name_value(batch_names, event, NAME_LASTING), sql_int(unit_name)));
}

uint32_t dictionary_host_info(BatchNames *batch_names)
{
    const Pfleet__Host *host = batch_names->batch->host;
    Dictionary *dictionary = batch_names->dictionary;
    const char *version = batch_entries_version(batch_names->entries);
    g_autoptr(GString) labels = g_string_new(NULL);

    for (size_t i = 0; i < host->n_label_keys; i++) {
        put_varint(labels, batch_name(batch_names, host->label_keys[i], NAME_LASTING));
        put_varint(labels, batch_name(batch_names, host->label_values[i], NAME_LASTING));
    }
    return intern_row(dictionary, &host_infos,
                      ROW_KEY(dictionary, name_value(batch_names, host->name, NAME_LASTING),
                              sql_blob(labels->str, labels->len),
                              name_value(batch_names, host->kernel, NAME_LASTING),
                              name_value(batch_names, host->cpu_model, NAME_LASTING),
                              sql_int(host->cpu_count),
                              sql_int(dictionary_text(dictionary, version, NAME_LASTING)),
                              sql_int(host->of_command)));
}
