#include "store/clickhouse/format/symbols.h"

#include "base/error.h"
#include "base/tuple_table.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    Cursor frame;
    const Run *run; // NULL until it is needed
} Place;

typedef struct {
    struct {
        uint64_t build;
        uint64_t of_lines;
    } key;
    Place *places; // in order, and not overlapping
    size_t count;
} Index;

struct Overlay {
    Cluster *cluster;
    ClusterDictionary *dictionary;
    const Metadata *metadata;
    Arena *arena;
    TupleTable *indexes;
};

Overlay *overlay_new(Cluster *cluster, ClusterDictionary *dictionary, const Metadata *metadata)
{
    return g_memdup2(&(Overlay){cluster, dictionary, metadata, arena_new(), TUPLE_TABLE_NEW(Index)},
                     sizeof(Overlay));
}

void overlay_free(Overlay *overlay)
{
    tuple_table_free(overlay->indexes);
    arena_free(overlay->arena);
    g_free(overlay);
}

bool overlay_is_empty(const Overlay *overlay)
{
    return metadata_of(overlay->metadata, METADATA_SYMBOLS)->len == 0;
}

bool overlay_has_twins(const Overlay *overlay)
{
    const GArray *builds = metadata_of(overlay->metadata, METADATA_SYMBOLS);

    for (size_t i = 0; i < builds->len; i++) {
        if (g_array_index(builds, MetadataRow, i).rank == SYMBOLS_WITH_TWINS) {
            return true;
        }
    }
    return false;
}

// Places that overlap are equal.
static int compare_places(const void *a, const void *b)
{
    const Place *first = a;
    const Place *second = b;

    return (first->start >= second->end) - (first->end <= second->start);
}

// A run takes the place of the older ones that it overlaps.
static void load_index(Overlay *overlay, Index *index)
{
    g_auto(Rows) rows = cluster_query(overlay->cluster,
                                      "SELECT low, high, spans FROM symbols@ WHERE build = %" PRIu64
                                      " AND of_lines = %" PRIu64 " ORDER BY added_ns DESC",
                                      index->key.build, index->key.of_lines);

    while (rows_next(&rows)) {
        Place place = {.start = cursor_u64(&rows.row)};
        place.end = cursor_u64(&rows.row);
        place.frame = read_bytes(&rows.row);

        size_t at = index->count;
        while (at > 0 && compare_places(&index->places[at - 1], &place) > 0) {
            at--;
        }
        if (!place.frame.failed &&
            (at == 0 || compare_places(&index->places[at - 1], &place) < 0)) {
            place.frame.at =
                (uint8_t *)arena_copy(overlay->arena, place.frame.at, place.frame.left);
            index->places = arena_grow(overlay->arena, index->places, index->count, sizeof place);
            memmove(&index->places[at + 1], &index->places[at],
                    (index->count++ - at) * sizeof place);
            index->places[at] = place;
        }
    }
}

static const Span *find(Overlay *overlay, const char *build_id, bool of_lines, uint64_t address)
{
    uint64_t key[] = {name_id(build_id), of_lines};
    bool is_new = false;

    if (metadata_find(overlay->metadata, METADATA_SYMBOLS, key[0])->rank == 0 ||
        address == UINT64_MAX) {
        return NULL;
    }
    Index *index = tuple_table_put(overlay->indexes, key, &is_new);
    if (is_new) {
        load_index(overlay, index);
    }
    Place *place = index->count > 0 ? bsearch(&(Place){address, address + 1}, index->places,
                                              index->count, sizeof(Place), compare_places)
                                    : NULL;
    if (place == NULL) {
        return NULL;
    }
    place->run = place->run
                     ?: run_unpack(overlay->arena, place->frame.at, place->frame.left,
                                   cluster_failure(overlay->cluster));
    return place->run != NULL ? run_find(place->run, address) : NULL;
}

uint64_t overlay_function(Overlay *overlay, uint64_t function)
{
    if ((function & ID_UNNAMED) == 0) {
        return function;
    }
    const char *const *parts =
        cluster_dictionary_parts(overlay->dictionary, ENTRY_FUNCTION, function);
    const Span *span = find(overlay, parts[FUNCTION_BUILD_ID], false,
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
    return find(overlay, build_id, true, address);
}
