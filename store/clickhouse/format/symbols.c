#include "store/clickhouse/format/symbols.h"

#include "store/uploaded_symbols.h"

struct Overlay {
    Cluster *cluster;
    ClusterDictionary *dictionary;
    const Metadata *metadata;
    UploadedSymbols *uploaded;
};

// A statement for each run would be slow, so the runs come with the list.
static void list_runs(void *context, uint64_t build, bool of_lines, UploadedSymbols *uploaded)
{
    const Overlay *overlay = context;

    if (metadata_find(overlay->metadata, METADATA_SYMBOLS, build)->rank == 0) {
        return;
    }
    g_auto(Rows) rows = cluster_query(overlay->cluster,
                                      "SELECT low, high, spans FROM symbols@ WHERE build = %" PRIu64
                                      " AND of_lines = %d ORDER BY added_ns, low",
                                      build, of_lines);
    while (rows_next(&rows)) {
        StoredRun stored = {.start = cursor_u64(&rows.row)};
        stored.end = cursor_u64(&rows.row);
        stored.frame = read_bytes(&rows.row);
        uploaded_symbols_add(uploaded, stored);
    }
}

static const Run *unpack_run(void *context, const StoredRun *stored, Arena *arena)
{
    const Overlay *overlay = context;

    return run_unpack(arena, stored->frame.at, stored->frame.left,
                      cluster_failure(overlay->cluster));
}

Overlay *overlay_new(Cluster *cluster, ClusterDictionary *dictionary, const Metadata *metadata)
{
    Overlay *overlay = g_new(Overlay, 1);
    RunSource source = {list_runs, unpack_run, overlay};

    *overlay = (Overlay){cluster, dictionary, metadata, uploaded_symbols_from(source)};
    return overlay;
}

void overlay_free(Overlay *overlay)
{
    uploaded_symbols_free(overlay->uploaded);
    g_free(overlay);
}

bool overlay_is_empty(const Overlay *overlay)
{
    return overlay->metadata->of[METADATA_SYMBOLS]->len == 0;
}

bool overlay_has_twins(const Overlay *overlay)
{
    const GArray *builds = overlay->metadata->of[METADATA_SYMBOLS];

    for (size_t i = 0; i < builds->len; i++) {
        if (g_array_index(builds, MetadataRow, i).rank == SYMBOLS_WITH_TWINS) {
            return true;
        }
    }
    return false;
}

uint64_t overlay_function(Overlay *overlay, uint64_t function)
{
    if ((function & ID_UNNAMED) == 0) {
        return function;
    }
    const char *const *parts =
        cluster_dictionary_parts(overlay->dictionary, ENTRY_FUNCTION, function);
    const Span *span =
        uploaded_symbols_function(overlay->uploaded, name_id(parts[FUNCTION_BUILD_ID]),
                                  g_ascii_strtoull(parts[FUNCTION_START], NULL, 10));
    if (span == NULL) {
        return function;
    }
    g_autofree char *name = g_strconcat(span->name, parts[FUNCTION_NAME], NULL);
    const char *named[] = {parts[FUNCTION_KIND], parts[FUNCTION_DSO], name, "", ""};
    return cluster_dictionary_invent(overlay->dictionary, ENTRY_FUNCTION, named, FUNCTION_PARTS);
}

const Span *overlay_line(Overlay *overlay, const char *build_id, uint64_t address)
{
    return uploaded_symbols_line(overlay->uploaded, name_id(build_id), address);
}
