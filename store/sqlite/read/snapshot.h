// The inside of a Snapshot of a file: the windows that it keeps, and what the sums over them share.
#pragma once

#include "store/read/engine_reader.h"
#include "store/sqlite/format/uploaded_symbols.h"
#include "store/sqlite/format/window.h"
#include "store/sqlite/read/id_resolver.h"
#include "store/sqlite/read/symbol_overlay.h"

typedef struct {
    Snapshot base;
    Sql *sql;
    IdResolver *resolver;
    SymbolOverlay overlay;
    UploadedSymbols *uploaded;
    GArray *windows; // in the order of their starts; opening has checked their lists
    uint32_t ticks;
    bool has_language_variants; // some functions differ in nothing but their language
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

// The members of file_reader that are defined apart from snapshot.c.
bool file_store_catalog(Store *store, const char *capture, StoreCatalog *catalog, GError **error);
bool file_store_captures(Store *store, GArray *captures, GError **error);
DayFit file_snapshot_select_windows(Snapshot *base, const Grouping *grouping);
void file_snapshot_list_windows(Snapshot *base, const Plan *earlier, CoverageBuilder *builder);
void file_snapshot_list_hosts(Snapshot *base, CoverageBuilder *builder);
void file_snapshot_visit_windows(Snapshot *base, SumSubject subject, EventWindowVisitor visitor,
                                 void *context);
void file_snapshot_list_ranges(Snapshot *base, SumSubject subject, ReportedTime *time);
GArray *file_snapshot_rows(Snapshot *base, const EventCoverage *event, const Grouping *grouping,
                           SampleTotal *total, GError **error);
MergedTree *file_snapshot_tree(Snapshot *base, const EventCoverage *event, const Grouping *grouping,
                               SampleTotal *total, GError **error);
