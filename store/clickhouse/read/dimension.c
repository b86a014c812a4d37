#include "store/clickhouse/read/dimension.h"

#include "store/clickhouse/format/batch_rows.h"

static Site find_site(const TupleTable *sites, uint64_t id)
{
    const Site *site = tuple_table_find(sites, &id);

    return site != NULL ? *site : (Site){0};
}

void dimension_load(ClusterSnapshot *snapshot, Dimension dimension, const Ids *ids,
                    const TupleTable *sites)
{
    static const EntryKind sorts[] = {[DIMENSION_COMM] = ENTRY_NAME,
                                      [DIMENSION_PROGRAM] = ENTRY_PROGRAM,
                                      [DIMENSION_FUNCTION] = ENTRY_FUNCTION,
                                      [DIMENSION_SITE] = ENTRY_SOURCE};
    g_autoptr(Ids) sources = ids_new();

    for (size_t i = 0; i < ids->len && dimension == DIMENSION_SITE; i++) {
        ids_add(sources, find_site(sites, ids_at(ids, i)).source);
    }
    if (dimension != DIMENSION_THREAD) {
        cluster_dictionary_load(snapshot->dictionary, sorts[dimension],
                                dimension == DIMENSION_SITE ? sources : ids);
    }
}

static Description describe_program(ClusterSnapshot *snapshot, uint64_t id)
{
    const char *const *parts = cluster_dictionary_parts(snapshot->dictionary, ENTRY_PROGRAM, id);

    return (Description){{[KEY_EXE] = parts[0],
                          [KEY_BUILD_ID] = parts[1],
                          [KEY_CGROUP] = parts[2],
                          [KEY_CONTAINER] = parts[3],
                          [KEY_UNIT] = parts[4]}};
}

static Description describe_thread(ClusterSnapshot *snapshot, uint64_t id)
{
    uint64_t ids = id != 0 ? id ^ THREAD_KNOWN : 0;
    ThreadValues thread = thread_values((uint32_t)(ids >> 32), (uint32_t)ids, id != 0);

    return (Description){{[KEY_PID] = arena_strdup(snapshot->arena, thread.pid.text),
                          [KEY_TID] = arena_strdup(snapshot->arena, thread.tid.text)}};
}

static Description describe_function(ClusterSnapshot *snapshot, uint64_t id)
{
    const char *const *parts = cluster_dictionary_parts(snapshot->dictionary, ENTRY_FUNCTION,
                                                        overlay_function(snapshot->overlay, id));
    const char *name = parts[FUNCTION_NAME];
    uint64_t kind = g_ascii_strtoull(parts[FUNCTION_KIND], NULL, 10);

    if (*parts[FUNCTION_START] != '\0') {
        g_autofree char *place = unnamed_function_name(
            parts[FUNCTION_DSO], g_ascii_strtoull(parts[FUNCTION_START], NULL, 10));
        name = arena_printf(snapshot->arena, "%s%s", place, name);
    }
    return (Description){{[KEY_DSO] = parts[FUNCTION_DSO], [KEY_SYM] = name},
                         (Pfleet__Kind)MIN(kind, PFLEET__KIND__TRUNCATED),
                         parts[FUNCTION_BUILD_ID]};
}

static Description describe_site(ClusterSnapshot *snapshot, Site site)
{
    const char *const *parts =
        cluster_dictionary_parts(snapshot->dictionary, ENTRY_SOURCE, site.source);
    const char *build_id = parts[0];
    bool needs_lines =
        ((keys_of_filter(&snapshot->base.filter) | snapshot->grouped) & LINE_KEYS) != 0;
    const Span *supplied = site.line == 0 && needs_lines
                               ? overlay_line(snapshot->overlay, build_id, site.address)
                               : NULL;
    const char *file = supplied != NULL ? supplied->name : parts[1];
    uint32_t line = supplied != NULL ? supplied->line : site.line;

    return (Description){{
        [KEY_SRCFILE] = file,
        [KEY_SRCLINE] =
            *file != '\0' && line != 0 ? arena_printf(snapshot->arena, "%s:%u", file, line) : "",
        [KEY_ADDRESS] =
            site.address != 0 ? arena_printf(snapshot->arena, "0x%" PRIx64, site.address) : "",
        [KEY_DSO_BUILD_ID] = site.address != 0 ? build_id : "",
    }};
}

Description dimension_describe(ClusterSnapshot *snapshot, Dimension dimension, uint64_t id,
                               const TupleTable *sites)
{
    switch (dimension) {
    case DIMENSION_COMM:
        return (Description){
            {[KEY_COMM] = cluster_dictionary_parts(snapshot->dictionary, ENTRY_NAME, id)[0]}};
    case DIMENSION_PROGRAM:
        return describe_program(snapshot, id);
    case DIMENSION_THREAD:
        return describe_thread(snapshot, id);
    case DIMENSION_FUNCTION:
        return describe_function(snapshot, id);
    default:
        return describe_site(snapshot, find_site(sites, id));
    }
}
