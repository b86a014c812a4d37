#include "store/clickhouse/format/dictionary.h"

#define XXH_INLINE_ALL // most parts are short
#include <xxhash.h>

#include "base/error.h"
#include "base/tuple_table.h"

#define CLUSTER_DICTIONARY_BYTES_MAX (32 * MIB)

enum {
    IDS_AT_ONCE = 100000
};

static const size_t part_counts[] = {
    [ENTRY_NAME] = 1,
    [ENTRY_EVENT] = 2,
    [ENTRY_HOST_INFO] = HOST_INFO_LABELS,
    [ENTRY_PROGRAM] = PROGRAM_PARTS,
    [ENTRY_SOURCE] = SOURCE_START_LINE,
    [ENTRY_FUNCTION] = FUNCTION_PARTS,
};

typedef struct {
    uint64_t key;
    const char **parts;
    HostInfo *host_info; // once it has been asked for
} DictionaryEntry;

struct ClusterDictionary {
    Cluster *cluster;
    Arena *arena;
    TupleTable *entries;
};

uint64_t entry_id(EntryKind kind, const char *const *parts, size_t count)
{
    uint64_t hash = kind;
    bool is_empty = true;

    for (size_t i = 0; i < count; i++) {
        hash = XXH3_64bits_withSeed(parts[i], strlen(parts[i]), hash);
        is_empty &= *parts[i] == '\0';
    }
    if (kind == ENTRY_FUNCTION) {
        hash &= ~(uint64_t)(ID_INLINED | ID_UNNAMED);
        hash |= (*parts[FUNCTION_KIND] == '0' + PFLEET__KIND__INLINED ? ID_INLINED : 0) |
                (*parts[FUNCTION_START] != '\0' ? ID_UNNAMED : 0);
    }
    return is_empty ? 0 : hash;
}

uint64_t name_id(const char *name)
{
    return entry_id(ENTRY_NAME, &name, 1);
}

ClusterDictionary *cluster_dictionary_new(Cluster *cluster)
{
    return g_memdup2(&(ClusterDictionary){cluster, arena_new(), TUPLE_TABLE_NEW(DictionaryEntry)},
                     sizeof(ClusterDictionary));
}

void cluster_dictionary_free(ClusterDictionary *dictionary)
{
    tuple_table_free(dictionary->entries);
    arena_free(dictionary->arena);
    g_free(dictionary);
}

void cluster_dictionary_trim(ClusterDictionary *dictionary)
{
    if (arena_size(dictionary->arena) > CLUSTER_DICTIONARY_BYTES_MAX) {
        tuple_table_clear(dictionary->entries);
        arena_free(dictionary->arena);
        dictionary->arena = arena_new();
    }
}

static const char **add_entry(ClusterDictionary *dictionary, uint64_t id, size_t count)
{
    DictionaryEntry *entry = tuple_table_put(dictionary->entries, &id, NULL);

    entry->parts = arena_alloc(dictionary->arena, (count + 1) * sizeof *entry->parts);
    entry->parts[count] = NULL;
    return entry->parts;
}

static void read_entry(ClusterDictionary *dictionary, EntryKind kind, Cursor *row)
{
    uint64_t id = cursor_u64(row);
    uint64_t count = cursor_varint(row);

    if (count < part_counts[kind] || count > row->left ||
        (kind == ENTRY_HOST_INFO && count % 2 != 0)) {
        cursor_fail(row);
        return;
    }
    const char **parts = add_entry(dictionary, id, count);
    for (size_t i = 0; i < count; i++) {
        Cursor text = read_bytes(row);
        bool is_text = g_utf8_validate_len((const char *)text.at, text.left, NULL);
        parts[i] =
            text.left > 0 && is_text ? arena_copy(dictionary->arena, text.at, text.left) : "";
    }
}

static bool is_known(const ClusterDictionary *dictionary, uint64_t id)
{
    return id == 0 || id == ID_UNKNOWN_FUNCTION ||
           tuple_table_find(dictionary->entries, &id) != NULL;
}

// The ids are sorted, so that no two statements read the same part of the table.
void cluster_dictionary_load(ClusterDictionary *dictionary, EntryKind kind, const Ids *ids)
{
    g_autoptr(Ids) unknown = ids_new();

    for (size_t i = 0; i < ids->len; i++) {
        if (!is_known(dictionary, ids_at(ids, i))) {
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
            dictionary->cluster,
            "SELECT id, parts FROM terms@ WHERE sort = %d AND %s LIMIT 1 BY id", kind, is_wanted);
        while (rows_next(&rows)) {
            read_entry(dictionary, kind, &rows.row);
        }
    }
}

Ids *cluster_dictionary_list(ClusterDictionary *dictionary, EntryKind kind, int64_t since_ns)
{
    Ids *ids = cluster_ids(dictionary->cluster,
                           "SELECT DISTINCT id FROM terms@ WHERE sort = %d AND day >= %" PRId64,
                           kind, MAX(since_ns, 0) / NS_PER_DAY);

    cluster_dictionary_load(dictionary, kind, ids);
    return ids;
}

uint64_t cluster_dictionary_invent(ClusterDictionary *dictionary, EntryKind kind,
                                   const char *const *parts, size_t count)
{
    uint64_t id = entry_id(kind, parts, count);

    if (!is_known(dictionary, id)) {
        const char **copies = add_entry(dictionary, id, count);
        for (size_t i = 0; i < count; i++) {
            copies[i] = arena_strdup(dictionary->arena, parts[i]);
        }
    }
    return id;
}

const char *const *cluster_dictionary_parts(ClusterDictionary *dictionary, EntryKind kind,
                                            uint64_t id)
{
    static const char *const empty[HOST_INFO_LABELS + 1] = {"", "", "", "", "", ""};

    if (!is_known(dictionary, id) && cluster_ok(dictionary->cluster)) {
        g_autoptr(Ids) one = g_array_append_val(ids_new(), id);
        cluster_dictionary_load(dictionary, kind, one);
    }
    if (!is_known(dictionary, id)) {
        error_set(cluster_failure(dictionary->cluster), ERROR_FAILED,
                  "a name is missing from the ClickHouse database\n"
                  "hint: choose another range; only pfleet may delete from the table `terms`");
    }
    const DictionaryEntry *entry = tuple_table_find(dictionary->entries, &id);
    return entry != NULL ? entry->parts : empty;
}

HostInfo cluster_dictionary_host_info(ClusterDictionary *dictionary, uint64_t id)
{
    const char *const *parts = cluster_dictionary_parts(dictionary, ENTRY_HOST_INFO, id);
    DictionaryEntry *entry = tuple_table_find(dictionary->entries, &id);

    if (entry != NULL && entry->host_info != NULL) {
        return *entry->host_info;
    }
    HostInfo host_info = {
        .host = parts[HOST_INFO_HOST],
        .labels = parts + HOST_INFO_LABELS,
        .kernel = parts[HOST_INFO_KERNEL],
        .cpu_model = parts[HOST_INFO_CPU_MODEL],
        .version = parts[HOST_INFO_VERSION],
        .cpu_count = (uint32_t)g_ascii_strtoull(parts[HOST_INFO_CPU_COUNT], NULL, 10),
        .of_command = *parts[HOST_INFO_OF_COMMAND] != '\0',
    };
    host_info = entries_read_host_info(host_info, dictionary->arena);
    if (entry != NULL) {
        entry->host_info = arena_alloc(dictionary->arena, sizeof host_info);
        *entry->host_info = host_info;
    }
    return host_info;
}

const char *cluster_dictionary_name(ClusterDictionary *dictionary, uint64_t id)
{
    return cluster_dictionary_parts(dictionary, ENTRY_NAME, id)[0];
}
