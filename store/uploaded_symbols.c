#include "store/uploaded_symbols.h"

#include "base/tuple_table.h"

typedef struct {
    struct {
        uint64_t build;
        uint64_t of_lines;
    } key;
    GArray *runs; // StoredRun, by address and not overlapping
} BuildRuns;

struct UploadedSymbols {
    RunSource source;
    Arena *arena;
    TupleTable *builds;
    GArray *listed; // the runs of the build that is being listed
};

UploadedSymbols *uploaded_symbols_from(RunSource source)
{
    UploadedSymbols uploaded = {source, arena_new(), TUPLE_TABLE_NEW(BuildRuns)};

    return g_memdup2(&uploaded, sizeof uploaded);
}

void uploaded_symbols_free(UploadedSymbols *uploaded)
{
    for (uint32_t i = 0; i < tuple_table_count(uploaded->builds); i++) {
        g_array_unref(((BuildRuns *)tuple_table_at(uploaded->builds, i))->runs);
    }
    tuple_table_free(uploaded->builds);
    arena_free(uploaded->arena);
    g_free(uploaded);
}

// Runs mostly come in the order of their addresses, so the search starts from the end.
void uploaded_symbols_add(UploadedSymbols *uploaded, StoredRun stored)
{
    GArray *runs = uploaded->listed;
    guint place = runs->len;

    while (place > 0 && g_array_index(runs, StoredRun, place - 1).end > stored.start) {
        if (g_array_index(runs, StoredRun, --place).start < stored.end) {
            g_array_remove_index(runs, place);
        }
    }
    if (stored.frame.left > 0) {
        stored.frame.at =
            (uint8_t *)arena_copy(uploaded->arena, stored.frame.at, stored.frame.left);
    }
    g_array_insert_val(runs, place, stored);
}

static int compare_with_address(const void *run, const void *address)
{
    const StoredRun *stored = run;

    return (stored->start > *(const uint64_t *)address) -
           (stored->end <= *(const uint64_t *)address);
}

static const Span *find_span(UploadedSymbols *uploaded, uint64_t build, bool of_lines,
                             uint64_t address)
{
    RunSource source = uploaded->source;
    BuildRuns *known = tuple_table_put(uploaded->builds, (uint64_t[]){build, of_lines}, NULL);
    guint index = 0;

    if (known->runs == NULL) {
        known->runs = uploaded->listed = g_array_new(false, false, sizeof(StoredRun));
        source.list(source.context, build, of_lines, uploaded);
    }
    if (!g_array_binary_search(known->runs, &address, compare_with_address, &index)) {
        return NULL;
    }
    StoredRun *stored = &g_array_index(known->runs, StoredRun, index);
    stored->run = stored->run ?: source.unpack(source.context, stored, uploaded->arena);
    return stored->run != NULL ? run_find(stored->run, address) : NULL;
}

const Span *uploaded_symbols_function(UploadedSymbols *uploaded, uint64_t build, uint64_t address)
{
    return find_span(uploaded, build, false, address);
}

const Span *uploaded_symbols_line(UploadedSymbols *uploaded, uint64_t build, uint64_t address)
{
    return find_span(uploaded, build, true, address);
}
