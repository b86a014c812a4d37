#include "store/sqlite/read/blob_selection.h"

// The windows of a snapshot that name one group roll-up, or that have none.
typedef struct {
    int64_t key;
    GPtrArray *windows;
} RollupMembers;

typedef struct {
    uint32_t event;
    Detail detail;
    int64_t stacks_since_ns; // from then on stacks are read, whatever the detail
    GArray *blobs;
} BlobChoice;

// An array of arrays of windows.
static GPtrArray *group_by_rollup(const FileSnapshot *snapshot)
{
    g_autoptr(TupleTable) rollups = TUPLE_TABLE_NEW(RollupMembers);
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

    for (uint32_t i = 0; i < snapshot->windows->len; i++) {
        const Window *window = snapshot_window(snapshot, i);
        RollupMembers *members = tuple_table_put(rollups, &window->group_rollup, NULL);
        if (members->windows == NULL) {
            g_ptr_array_add(groups, members->windows = g_ptr_array_new());
        }
        g_ptr_array_add(members->windows, (Window *)window);
    }
    return groups;
}

// Reads the windows' group roll-up. True if they are all of its members, and the query tells none
// of them apart.
static bool find_group_rollup(Grouper *grouper, const GPtrArray *windows, GroupRollup *rollup)
{
    const Window *first = windows->pdata[0];
    uint32_t context = grouper_window_context(grouper, first);

    *rollup = group_rollup_read(grouper->snapshot->sql, first->group_rollup,
                                grouper->snapshot->base.arena);
    bool stands_in = rollup->members == windows->len;
    for (size_t i = 1; i < windows->len && stands_in; i++) {
        stands_in = grouper_window_context(grouper, windows->pdata[i]) == context;
    }
    return stands_in;
}

// A day's roll-up cannot be made again without a host, so it has more than its members then.
static bool keeps_deleted(const GPtrArray *windows, const GroupRollup *rollup)
{
    uint64_t samples = 0;

    for (size_t i = 0; i < windows->len; i++) {
        samples += window_samples(windows->pdata[i]);
    }
    return window_samples(&rollup->window) > samples;
}

DayFit blob_selection_fit_of_days(FileSnapshot *snapshot, const Grouping *grouping)
{
    g_autoptr(GPtrArray) groups = group_by_rollup(snapshot);
    g_auto(Grouper) grouper = grouper_new(snapshot, grouping);
    DayFit fit = DAYS_SUFFICE;

    grouper.separates_hosts = grouping->by_host > 0 || grouping_has_key(grouping, KEY_HOST);
    for (size_t i = 0; i < groups->len && fit != DAYS_HIDE_HOSTS; i++) {
        const GPtrArray *windows = groups->pdata[i];
        GroupRollup rollup;
        if (((const Window *)windows->pdata[0])->level != LEVEL_DAY) {
            continue;
        }
        if (!find_group_rollup(&grouper, windows, &rollup)) {
            fit = DAYS_HIDE_HOSTS;
        } else if (keeps_deleted(windows, &rollup)) {
            fit = grouper.separates_hosts ? DAYS_HIDE_HOSTS : DAYS_KEEP_DELETED;
        }
    }
    return fit;
}

static Detail detail_at(const BlobChoice *choice, const Window *window)
{
    return window->start_ns >= choice->stacks_since_ns ? MAX(choice->detail, DETAIL_STACKS)
                                                       : choice->detail;
}

// Adds the event's blobs in a window or a group roll-up. `window` gives their context.
static void add_blobs(BlobChoice *choice, const Window *holder, const Window *window)
{
    bool has_summary =
        holder->is_group_rollup ? holder->level >= LEVEL_5M : holder->level == LEVEL_HOUR;
    bool takes_summary = has_summary && detail_at(choice, window) < DETAIL_STACKS;
    Cursor list = holder->series;

    if (detail_at(choice, window) == DETAIL_LABELS) {
        return; // the window's totals tell as much
    }
    for (SeriesReading series; series_reading_next(&list, &series);) {
        if (series.event == choice->event && series.blob != 0 &&
            (series.tree == 0) == takes_summary) {
            SelectedBlob blob = {window, series.tree, window_blob_id(holder, &series)};
            g_array_append_val(choice->blobs, blob);
        }
    }
}

static void add_group(BlobChoice *choice, Grouper *grouper, const GPtrArray *windows)
{
    const Window *first = windows->pdata[0];
    bool has_detail =
        detail_at(choice, first) <= (first->level < LEVEL_HOUR ? DETAIL_STACKS : DETAIL_HOSTS);
    GroupRollup rollup;

    if (has_detail && first->group_rollup != 0 && find_group_rollup(grouper, windows, &rollup)) {
        add_blobs(choice, &rollup.window, first);
        return;
    }
    for (size_t i = 0; i < windows->len; i++) {
        add_blobs(choice, windows->pdata[i], windows->pdata[i]);
    }
}

// A host group's functions are much the same from blob to blob, so they stay in the CPU's caches.
static int compare_blobs(const void *a, const void *b)
{
    const SelectedBlob *first = a;
    const SelectedBlob *second = b;

    if (first->tree != second->tree) {
        return first->tree < second->tree ? -1 : 1;
    }
    if (first->window->host_group != second->window->host_group) {
        return first->window->host_group < second->window->host_group ? -1 : 1;
    }
    return (first->blob > second->blob) - (first->blob < second->blob);
}

GArray *blob_selection_choose(Grouper *grouper, const EventCoverage *event)
{
    g_autoptr(GPtrArray) groups = group_by_rollup(grouper->snapshot);
    const Snapshot *base = &grouper->snapshot->base;
    BlobChoice choice = {
        .event = event->id,
        .detail = detail_needed(&base->filter, grouper->grouping),
        .stacks_since_ns = base->filter.prefers_stacks ? base->plan.cutoffs.of[TIER_1H] : INT64_MAX,
        .blobs = g_array_new(false, false, sizeof(SelectedBlob)),
    };

    for (size_t i = 0; i < groups->len && snapshot_tick(grouper->snapshot); i++) {
        add_group(&choice, grouper, groups->pdata[i]);
    }
    g_array_sort(choice.blobs, compare_blobs);
    return choice.blobs;
}
