#include "store/clickhouse/format/dictionary.h"

#define XXH_INLINE_ALL // most parts are short
#include <xxhash.h>

#include "base/error.h"
#include "base/tuple_table.h"

#define TERMS_BYTES_MAX (32 * MIB)

enum {
    IDS_AT_ONCE = 100000
};

static const size_t part_counts[] = {
    [TERM_NAME] = 1,    [TERM_EVENT] = 2,  [TERM_ORIGIN] = ORIGIN_LABELS,
    [TERM_PROGRAM] = 5, [TERM_SOURCE] = 2, [TERM_FUNCTION] = FUNCTION_PARTS,
};

typedef struct {
    uint64_t key;
    const char **parts;
} Term;

struct Terms {
    Cluster *cluster;
    Arena *arena;
    TupleTable *entries;
};

uint64_t term_id(TermSort sort, const char *const *parts, size_t count)
{
    uint64_t hash = sort;
    bool is_empty = true;

    for (size_t i = 0; i < count; i++) {
        hash = XXH3_64bits_withSeed(parts[i], strlen(parts[i]), hash);
        is_empty &= *parts[i] == '\0';
    }
    if (sort == TERM_FUNCTION) {
        hash &= ~(uint64_t)(ID_INLINED | ID_UNNAMED);
        hash |= (*parts[FUNCTION_KIND] == '0' + PFLEET__KIND__INLINED ? ID_INLINED : 0) |
                (*parts[FUNCTION_START] != '\0' ? ID_UNNAMED : 0);
    }
    return is_empty ? 0 : hash;
}

uint64_t name_id(const char *name)
{
    return term_id(TERM_NAME, &name, 1);
}

void term_put(GString *rows, TermSort sort, uint64_t id, int64_t day, const char *const *parts,
              size_t count)
{
    PUT_NUMBERS(rows, sort, id, day);
    put_varint(rows, count);
    for (size_t i = 0; i < count; i++) {
        put_bytes(rows, parts[i], strlen(parts[i]));
    }
}

Terms *terms_new(Cluster *cluster)
{
    return g_memdup2(&(Terms){cluster, arena_new(), TUPLE_TABLE_NEW(Term)}, sizeof(Terms));
}

void terms_free(Terms *terms)
{
    tuple_table_free(terms->entries);
    arena_free(terms->arena);
    g_free(terms);
}

void terms_trim(Terms *terms)
{
    if (arena_size(terms->arena) > TERMS_BYTES_MAX) {
        tuple_table_free(terms->entries);
        arena_free(terms->arena);
        *terms = (Terms){terms->cluster, arena_new(), TUPLE_TABLE_NEW(Term)};
    }
}

static const char **add_entry(Terms *terms, uint64_t id, size_t count)
{
    Term *entry = tuple_table_put(terms->entries, &id, NULL);

    entry->parts = arena_alloc(terms->arena, (count + 1) * sizeof *entry->parts);
    entry->parts[count] = NULL;
    return entry->parts;
}

static void read_term(Terms *terms, TermSort sort, Cursor *row)
{
    uint64_t id = cursor_u64(row);
    uint64_t count = cursor_varint(row);

    if (count < part_counts[sort] || count > row->left || (sort == TERM_ORIGIN && count % 2 != 0)) {
        cursor_fail(row);
        return;
    }
    const char **parts = add_entry(terms, id, count);
    for (size_t i = 0; i < count; i++) {
        Cursor text = read_bytes(row);
        bool is_text = g_utf8_validate_len((const char *)text.at, text.left, NULL);
        parts[i] = text.left > 0 && is_text ? arena_copy(terms->arena, text.at, text.left) : "";
    }
}

static bool is_known(const Terms *terms, uint64_t id)
{
    return id == 0 || id == ID_UNKNOWN_FUNCTION || tuple_table_find(terms->entries, &id) != NULL;
}

// In order, so that each statement reads a part of the table of its own.
void terms_load(Terms *terms, TermSort sort, const Ids *ids)
{
    g_autoptr(Ids) unknown = ids_new();

    for (size_t i = 0; i < ids->len; i++) {
        if (!is_known(terms, ids_at(ids, i))) {
            ids_add(unknown, ids_at(ids, i));
        }
    }
    ids_sort(unknown);
    for (size_t first = 0; first < unknown->len; first += IDS_AT_ONCE) {
        g_autoptr(Ids) some =
            g_array_append_vals(ids_new(), &g_array_index(unknown, uint64_t, first),
                                MIN(unknown->len - first, IDS_AT_ONCE));
        g_autofree char *is_wanted = among_sql("id", some);
        g_auto(Rows) rows = cluster_query(
            terms->cluster, "SELECT id, parts FROM terms@ WHERE sort = %d AND %s LIMIT 1 BY id",
            sort, is_wanted);
        while (rows_next(&rows)) {
            read_term(terms, sort, &rows.row);
        }
    }
}

Ids *terms_list(Terms *terms, TermSort sort, int64_t since_ns)
{
    Ids *ids = cluster_ids(terms->cluster,
                           "SELECT DISTINCT id FROM terms@ WHERE sort = %d AND day >= %" PRId64,
                           sort, MAX(since_ns, 0) / NS_PER_DAY);

    terms_load(terms, sort, ids);
    return ids;
}

uint64_t terms_invent(Terms *terms, TermSort sort, const char *const *parts, size_t count)
{
    uint64_t id = term_id(sort, parts, count);

    if (!is_known(terms, id)) {
        const char **copies = add_entry(terms, id, count);
        for (size_t i = 0; i < count; i++) {
            copies[i] = arena_strdup(terms->arena, parts[i]);
        }
    }
    return id;
}

const char *const *terms_parts(Terms *terms, TermSort sort, uint64_t id)
{
    static const char *const empty[ORIGIN_LABELS + 1] = {"", "", "", "", "", ""};

    if (!is_known(terms, id) && cluster_ok(terms->cluster)) {
        g_autoptr(Ids) one = g_array_append_val(ids_new(), id);
        terms_load(terms, sort, one);
    }
    if (!is_known(terms, id)) {
        error_set(cluster_failure(terms->cluster), ERROR_FAILED,
                  "a name is missing from the ClickHouse database\n"
                  "hint: choose another range; only pfleet may delete from the table `terms`");
    }
    const Term *entry = tuple_table_find(terms->entries, &id);
    return entry != NULL ? entry->parts : empty;
}

Origin terms_origin(Terms *terms, uint64_t id)
{
    const char *const *parts = terms_parts(terms, TERM_ORIGIN, id);

    return (Origin){
        .host = parts[ORIGIN_HOST],
        .labels = parts + ORIGIN_LABELS,
        .kernel = parts[ORIGIN_KERNEL],
        .cpu_model = parts[ORIGIN_CPU_MODEL],
        .version = parts[ORIGIN_VERSION],
        .cpu_count = (uint32_t)g_ascii_strtoull(parts[ORIGIN_CPU_COUNT], NULL, 10),
        .of_command = *parts[ORIGIN_OF_COMMAND] != '\0',
    };
}
