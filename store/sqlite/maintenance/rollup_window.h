// A window or a group rollup in the making: the sum of some windows, with blobs that are not stored
// yet.
#pragma once

#include "store/sqlite/format/window.h"

typedef struct {
    SeriesReading reading;
    GBytes *blob; // may be NULL
} DraftSeries;

typedef struct {
    GPtrArray *sources; // Window, by start; borrowed
    GArray *series;     // DraftSeries
} Draft;

Draft *draft_new(void);
void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

// The series of that event and tree, which is added if it is new. It lasts until the next call.
DraftSeries *draft_series(Draft *draft, uint32_t event, int64_t tree);

size_t draft_bytes(const Draft *draft);

// Both store the blobs and the row, in the period of that level which holds the sources. A window
// is also queued for its own roll-ups.
void draft_store_window(Sql *sql, const Draft *draft, Level level, int64_t group_rollup);
int64_t draft_store_group_rollup(Sql *sql, const Draft *draft, Level level, size_t members);

// Windows may be summed only if this is the same for all of them. Their counters then have the same
// events and statuses, which keeps rates and ratios over the windows that counted exact.
GBytes *window_signature(const Window *window);

// These two, in rollup_blobs.c, only read. The first gives each draft its sources' totals, and what
// a window of that level has of their samples. The second gives one what a group rollup has.
void rollup_blobs_of_windows(Sql *sql, GPtrArray *drafts, Level level, bool with_stacks);
void rollup_blobs_of_group(Sql *sql, Draft *draft);
