#include "store/clickhouse/read/dimension.h"

#include "store/clickhouse/format/batch_rows.h"

static HashedId find_columns(const Dimensions *dimensions, uint64_t id)
{
    const HashedId *hashed = tuple_table_find(dimensions->hashed, &id);

    return hashed != NULL ? *hashed : (HashedId){id, {id}};
}

static void load_column(const Dimensions *dimensions, const Ids *ids, int column, EntryKind kind)
{
    g_autoptr(Ids) entries = ids_new();

    for (size_t i = 0; i < ids->len; i++) {
        ids_add(entries, find_columns(dimensions, ids_at(ids, i)).columns[column]);
    }
    cluster_dictionary_load(dimensions->snapshot->dictionary, kind, entries);
}

void dimensions_load(const Dimensions *dimensions, KeyScope scope, const Ids *ids)
{
    if (scope == SCOPE_TASK) {
        load_column(dimensions, ids, TASK_COLUMN_COMM, ENTRY_NAME);
        load_column(dimensions, ids, TASK_COLUMN_PROGRAM, ENTRY_PROGRAM);
    } else if (scope == SCOPE_SITE) {
        load_column(dimensions, ids, SITE_COLUMN_SOURCE, ENTRY_SOURCE);
    } else {
        cluster_dictionary_load(dimensions->snapshot->dictionary, ENTRY_FUNCTION, ids);
    }
}

static const HostInfo *describe_host(ClusterSnapshot *snapshot, uint64_t id)
{
    HostInfo *host_info = arena_alloc(snapshot->base.arena, sizeof *host_info);

    *host_info = cluster_dictionary_host_info(snapshot->dictionary, id);
    return host_info;
}

static KeySubject describe_task(ClusterSnapshot *snapshot, const uint64_t *columns)
{
    ClusterDictionary *dictionary = snapshot->dictionary;
    uint64_t ids = columns[TASK_COLUMN_THREAD] ^ THREAD_KNOWN;

    return (KeySubject){
        .host_info = describe_host(snapshot, columns[TASK_COLUMN_HOST_INFO]),
        .pid = (uint32_t)(ids >> 32),
        .tid = (uint32_t)ids,
        .has_ids = columns[TASK_COLUMN_THREAD] != 0,
        .thread = stored_text_unpack(cluster_dictionary_name(dictionary, columns[TASK_COLUMN_COMM]),
                                     snapshot->base.arena),
        .program = entries_read_program(
            cluster_dictionary_parts(dictionary, ENTRY_PROGRAM, columns[TASK_COLUMN_PROGRAM]),
            snapshot->base.arena),
    };
}

static const StoredFunction *describe_function(ClusterSnapshot *snapshot, uint64_t id)
{
    const char *const *parts = cluster_dictionary_parts(snapshot->dictionary, ENTRY_FUNCTION,
                                                        overlay_function(snapshot->overlay, id));
    StoredFunction *function = arena_alloc(snapshot->base.arena, sizeof *function);
    const char *kind = *parts[FUNCTION_KIND] != '\0' ? parts[FUNCTION_KIND] : "0";

    *function = (StoredFunction){
        .kind = (Pfleet__Kind)CLAMP(*kind - '0', 0, PFLEET__KIND__TRUNCATED),
        .language = g_utf8_next_char(kind),
        .dso = parts[FUNCTION_DSO],
        .name = parts[FUNCTION_NAME],
        .build_id = parts[FUNCTION_BUILD_ID],
        .start = g_ascii_strtoull(parts[FUNCTION_START], NULL, 10),
    };
    if (function->start != 0) {
        g_autofree char *place = unnamed_function_name(function->dso, function->start);
        function->name = arena_printf(snapshot->base.arena, "%s%s", place, function->name);
    }
    return function;
}

static CodeSite describe_site(const Dimensions *dimensions, const uint64_t *columns)
{
    ClusterSnapshot *snapshot = dimensions->snapshot;
    const char *const *parts =
        cluster_dictionary_parts(snapshot->dictionary, ENTRY_SOURCE, columns[SITE_COLUMN_SOURCE]);
    uint64_t numbers[SOURCE_PARTS] = {0};

    for (size_t i = SOURCE_START_LINE; i < SOURCE_PARTS && parts[i] != NULL; i++) {
        numbers[i] = g_ascii_strtoull(parts[i], NULL, 10);
    }
    CodeSite site = {
        .build_id = parts[SOURCE_BUILD_ID],
        .file = parts[SOURCE_FILE],
        .line = (uint32_t)(columns[SITE_COLUMN_LINE] ?: numbers[SOURCE_LINE]),
        .start_line = (uint32_t)numbers[SOURCE_START_LINE],
        .address = columns[SITE_COLUMN_ADDRESS] ?: numbers[SOURCE_ADDRESS],
    };
    if (site.line == 0 && dimensions->has_lines) {
        site =
            code_site_with_line(site, overlay_line(snapshot->overlay, site.build_id, site.address));
    }
    return site;
}

KeySubject dimensions_describe(const Dimensions *dimensions, KeyScope scope, uint64_t id)
{
    if (scope == SCOPE_BATCH) {
        return (KeySubject){describe_host(dimensions->snapshot, id)};
    }
    if (scope == SCOPE_FUNCTION) {
        return (KeySubject){.function = describe_function(dimensions->snapshot, id)};
    }
    HashedId hashed = find_columns(dimensions, id);
    return scope == SCOPE_TASK ? describe_task(dimensions->snapshot, hashed.columns)
                               : (KeySubject){.site = describe_site(dimensions, hashed.columns)};
}
