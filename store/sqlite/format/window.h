// A window: one host's batch, or its batches of one period rolled up, less the samples' blobs.
//
// A group rollup is the sum of all the windows of one level, period and host group, which is a
// group of hosts that probably run the same code. It stands in for them when a query takes them all
// alike. A minute's group rollup has stacks, an hour's or a day's a summary, and that of five
// minutes both.
#pragma once

#include "store/sqlite/format/levels.h"
#include "store/sqlite/format/readings.h"
#include "store/window_times.h"

typedef struct {
    Level level; // these three are its key
    int64_t start_ns;
    int64_t serial;
    uint32_t host_info;
    uint32_t host_group;  // name
    int64_t group_rollup; // which may be gone; 0 if there has been none
    bool is_rolled;       // the next level has it too, if there is one

    bool is_damaged; // it then has only the fields above, and any of them may be wrong
    bool is_group_rollup;
    bool is_name_shared;
    int64_t duration_ns; // the time that its batches cover
    int64_t last_start_ns;
    int64_t last_end_ns;
    int64_t interval_ns;
    int64_t clock_offset_ns; // the last that was corrected
    uint64_t instance;       // of the agent; 0 once rolled up
    uint64_t batches;
    uint64_t dropped_batches; // that no batch had told of before
    Cursor notices;           // names as varints
    Cursor series;
    Cursor counters;
    Cursor reported; // see reported.h; empty in a plain batch
    Cursor batch_id; // empty once rolled up, and in what format 1 wrote
} Window;

// Whether its weights can make a rate. A later part of a split batch has only an interval.
static inline bool window_is_timed(const Window *window)
{
    return window->duration_ns > 0 || window->interval_ns > 0;
}

// Here, or in the database that it was imported from.
static inline bool window_is_rolled_up(const Window *window)
{
    return (window->level != LEVEL_BATCH && window->level != LEVEL_CAPTURE) ||
           window->reported.left > 0;
}

// The sum of a window's readings of one event.
SeriesReading window_total(const Window *window, uint32_t event);

// Of all its events. A group rollup counts them only if it is of an hour or a day.
uint64_t window_samples(const Window *window);

Tier window_blob_tier(const Window *window, const SeriesReading *series);
int64_t window_blob_id(const Window *window, const SeriesReading *series);

// Adds the window under a new serial.
void window_insert(Sql *sql, const Window *window);

// Removes it with its blobs. Those of a damaged one cannot be found, and stay.
void window_delete(Sql *sql, const Window *window);
void window_set_rolled(Sql *sql, const Window *window, bool is_rolled);
void window_set_group_rollup(Sql *sql, const Window *window, int64_t group_rollup);

typedef struct {
    Level level;
    int64_t since_ns;
    int64_t until_ns;
    uint32_t host_group; // 0 for any
    enum {
        WINDOWS_ALL,
        WINDOWS_UNROLLED,
        WINDOWS_ROLLED,
    } which;
    bool allows_damage; // for what removes windows; any other reader fails at a damaged one
} WindowRange;

// A window whose key is damaged is out of order in the table, so a scan can stop at it, or start
// after it, and miss intact windows. This tells whether a scan of the range is safe from that.
bool windows_are_in_order(Sql *sql, WindowRange range);

// Removes every window whose key is damaged. It reads the whole table.
void windows_delete_misplaced(Sql *sql);

// The windows that start in the range, in order.
SqlRows windows_select(Sql *sql, WindowRange range);

// Both are of the present row. The lists last as long as the row, or as the
// arena if there is one; a reader must still check that they end well.
uint32_t window_row_host_info(const SqlRows *rows);
Window window_row(const SqlRows *rows, Arena *arena);

// An array of the first so many of them.
GArray *windows_read(Sql *sql, WindowRange range, size_t limit, Arena *arena);

WindowTimes window_times(const Window *window);

// The Window that stands for a group rollup has its key, with the id as serial, and its series.
typedef struct {
    Window window;
    int64_t members; // 0 if there is no such group rollup
} GroupRollup;

GroupRollup group_rollup_read(Sql *sql, int64_t id, Arena *arena);
int64_t group_rollup_insert(Sql *sql, const GroupRollup *group_rollup);

// Removes it, if it is there, as window_delete() does.
void group_rollup_delete(Sql *sql, int64_t id);

// Counts one member fewer, and removes the group rollup with its last.
void group_rollup_remove_member(Sql *sql, int64_t id);
