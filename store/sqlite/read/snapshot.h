// The inside of a Snapshot of a file: the windows that it keeps, and what the sums over them share.
#pragma once

#include "store/sqlite/engine.h"
#include "store/sqlite/format/uploaded_symbols.h"
#include "store/sqlite/format/window.h"
#include "store/sqlite/read/id_resolver.h"
#include "store/sqlite/read/symbol_overlay.h"

typedef struct {
    Snapshot base;
    Sql *sql;
    Filter filter;
    Arena *arena;
    IdResolver *resolver;
    SymbolOverlay overlay;
    UploadedSymbols *uploaded;
    GArray *windows; // in the order of their starts; their lists are known to be well-formed
    uint32_t ticks;
    struct {
        int64_t start_ns;
        uint32_t text;
    } last_time; // the cell that was made last, which the next window probably has too
} FileSnapshot;

static inline FileSnapshot *file_snapshot(Snapshot *snapshot)
{
    return (FileSnapshot *)snapshot;
}

static inline const Window *snapshot_window(const FileSnapshot *snapshot, size_t index)
{
    return &g_array_index(snapshot->windows, Window, index);
}

// False after a failure, which passing the deadline is. snapshot_tick() is for inner loops: it
// looks at the clock only now and then.
bool snapshot_alive(FileSnapshot *snapshot);
bool snapshot_tick(FileSnapshot *snapshot);

// Fails if an answer has grown to more than SNAPSHOT_ANSWER_MAX rows or nodes.
void snapshot_check_size(FileSnapshot *snapshot, size_t count);

// The grouping with the key host after its own, which are copied into `keys`.
Grouping grouping_with_host(const Grouping *grouping, SortKey keys[static SORT_KEYS_MAX]);

// Text, by position in a grouping.
typedef struct {
    uint32_t at[SORT_KEYS_MAX];
} Cells;

// The cells of SCOPE_BATCH; the others are unknown.
Cells window_cells(FileSnapshot *snapshot, const Window *window, const Grouping *grouping);

// The text of the cells, which lasts as long as the snapshot.
const char **cells_text(FileSnapshot *snapshot, const Cells *cells, const Grouping *grouping);

// Whether a window counted the event, and the divisor too unless that is NULL.
bool window_counted(const Window *window, const EventCoverage *event, const EventCoverage *divisor);

// Fills in the total's least and most period.
void windows_find_periods(const FileSnapshot *snapshot, uint32_t event, SampleTotal *total);
