#include "store/sqlite/read/blob_selection.h"

#include "base/tuple_table.h"
#include "store/sqlite/read/grouper.h"

// The windows of a snapshot that one group rollup holds.
typedef struct {
    struct {
        int64_t group_rollup;
    } key;
    GArray *members; // indexes of windows
} Crowd;

typedef struct {
    FileSnapshot *snapshot;
    const Grouping *grouping;
    uint32_t event;
    Detail detail;
    GArray *pieces;
} Choice;

static TupleTable *gather_crowds(const FileSnapshot *snapshot)
{
    TupleTable *crowds = TUPLE_TABLE_NEW(Crowd);

    for (uint32_t i = 0; i < snapshot->windows->len; i++) {
        Crowd *crowd = tuple_table_put(crowds, &snapshot_window(snapshot, i)->group_rollup, NULL);
        crowd->members = crowd->members ?: g_array_new(false, false, sizeof(uint32_t));
        g_array_append_val(crowd->members, i);
    }
    return crowds;
}

static void free_crowds(TupleTable *crowds)
{
    for (uint32_t i = 0; i < tuple_table_count(crowds); i++) {
        g_array_unref(((Crowd *)tuple_table_at(crowds, i))->members);
    }
    tuple_table_free(crowds);
}

static uint32_t member(const Crowd *crowd, size_t index)
{
    return g_array_index(crowd->members, uint32_t, index);
}

// The group rollup, if the snapshot has all of its members and the grouping tells none of them
// apart.
static bool find_group_rollup(FileSnapshot *snapshot, const Grouping *grouping, const Crowd *crowd,
                              GroupRollup *group_rollup)
{
    *group_rollup = group_rollup_read(snapshot->sql, crowd->key.group_rollup, snapshot->arena);
    if (group_rollup->members != crowd->members->len) {
        return false;
    }
    RowContext first =
        window_context(snapshot, snapshot_window(snapshot, member(crowd, 0)), grouping);
    for (size_t i = 1; i < crowd->members->len; i++) {
        RowContext context =
            window_context(snapshot, snapshot_window(snapshot, member(crowd, i)), grouping);
        if (memcmp(&context, &first, sizeof context) != 0) {
            return false;
        }
    }
    return true;
}

static bool keeps_deleted(const FileSnapshot *snapshot, const Crowd *crowd,
                          const GroupRollup *group_rollup)
{
    uint64_t samples = 0;

    for (size_t i = 0; i < crowd->members->len; i++) {
        samples += window_samples(snapshot_window(snapshot, member(crowd, i)));
    }
    return window_samples(&group_rollup->window) > samples;
}

DayFit pieces_fit_of_days(FileSnapshot *snapshot, const Grouping *grouping)
{
    TupleTable *crowds = gather_crowds(snapshot);
    bool names_hosts = grouping_has_key(grouping, KEY_HOST);
    DayFit fit = DAYS_SUFFICE;

    for (uint32_t i = 0; i < tuple_table_count(crowds) && fit != DAYS_HIDE_HOSTS; i++) {
        const Crowd *crowd = tuple_table_at(crowds, i);
        GroupRollup group_rollup;
        if (snapshot_window(snapshot, member(crowd, 0))->level != LEVEL_DAY) {
            continue;
        }
        if (!find_group_rollup(snapshot, grouping, crowd, &group_rollup)) {
            fit = DAYS_HIDE_HOSTS;
        } else if (keeps_deleted(snapshot, crowd, &group_rollup)) {
            fit = names_hosts ? DAYS_HIDE_HOSTS : DAYS_KEEP_DELETED;
        }
    }
    free_crowds(crowds);
    return fit;
}

// Adds a piece for each of the event's blobs in a window or a group rollup. `window` gives their
// cells.
static void add_blobs(Choice *choice, const Window *holder, const Window *window)
{
    bool has_summary =
        holder->is_group_rollup ? holder->level >= LEVEL_5M : holder->level == LEVEL_HOUR;
    bool takes_summary = has_summary && choice->detail < DETAIL_STACKS;
    Cursor list = holder->series;

    for (SeriesReading series; series_reading_next(&list, &series);) {
        if (series.event == choice->event && series.blob != 0 &&
            (series.tree == 0) == takes_summary) {
            Piece piece = {window, series.tree, window_blob_id(holder, &series)};
            g_array_append_val(choice->pieces, piece);
        }
    }
}

static void add_crowd(Choice *choice, const Crowd *crowd)
{
    bool has_stacks = snapshot_window(choice->snapshot, member(crowd, 0))->level < LEVEL_HOUR;
    GroupRollup group_rollup;

    if (choice->detail <= (has_stacks ? DETAIL_STACKS : DETAIL_HOSTS) &&
        crowd->key.group_rollup != 0 &&
        find_group_rollup(choice->snapshot, choice->grouping, crowd, &group_rollup)) {
        add_blobs(choice, &group_rollup.window,
                  snapshot_window(choice->snapshot, member(crowd, 0)));
        return;
    }
    for (size_t i = 0; i < crowd->members->len; i++) {
        const Window *window = snapshot_window(choice->snapshot, member(crowd, i));
        add_blobs(choice, window, window);
    }
}

// A host group's functions are much the same from blob to blob, so they stay in the CPU's caches.
static int compare_pieces(const void *a, const void *b)
{
    const Piece *first = a;
    const Piece *second = b;

    if (first->tree != second->tree) {
        return first->tree < second->tree ? -1 : 1;
    }
    if (first->window->host_group != second->window->host_group) {
        return first->window->host_group < second->window->host_group ? -1 : 1;
    }
    return (first->blob > second->blob) - (first->blob < second->blob);
}

GArray *pieces_choose(FileSnapshot *snapshot, const EventCoverage *event, const Grouping *grouping)
{
    TupleTable *crowds = gather_crowds(snapshot);
    Choice choice = {
        .snapshot = snapshot,
        .grouping = grouping,
        .event = event->id,
        .detail = detail_needed(&snapshot->base.filter, grouping),
        .pieces = g_array_new(false, false, sizeof(Piece)),
    };

    for (uint32_t i = 0; i < tuple_table_count(crowds) && snapshot_tick(snapshot); i++) {
        add_crowd(&choice, tuple_table_at(crowds, i));
    }
    free_crowds(crowds);
    g_array_sort(choice.pieces, compare_pieces);
    return choice.pieces;
}
