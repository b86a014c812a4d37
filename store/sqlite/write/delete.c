// Removes some hosts' data from every level and capture, or from one capture.
//
// A coarse window that reaches past the range goes whole, and the finer ones that stay are rolled
// up again. Where no finer ones are left, the range is widened instead.
#include "base/clock.h"
#include "base/error.h"
#include "base/sparse_array.h"
#include "base/tuple_table.h"
#include "store/sqlite/format/captures.h"
#include "store/sqlite/format/rollup_queue.h"
#include "store/sqlite/format/window_ranges.h"
#include "store/sqlite/handle.h"
#include "store/sqlite/write/hosts.h"

typedef struct {
    struct {
        int64_t tree;
    } key;
    bool is_needed;
} TreeUse;

typedef struct {
    FileStore *store;
    Sql *sql;
    Plan plan;
    WindowRange captured;    // the captures' windows that go too
    GArray *hosts;           // HostName
    SparseArray *host_infos; // the numbers of their hosts, from 1
    bool *has_data;          // by host

    bool leaves_group_totals;
    bool has_damage;
    Pfleet__Deleted *result;
} Deletion;

typedef void (*Visitor)(Deletion *deletion, const Window *window, void *context);

static uint32_t host_number(const Deletion *deletion, const Window *window)
{
    return *sparse_array_at(deletion->host_infos, window->host_info);
}

static void find_host_infos(Deletion *deletion)
{
    for (uint32_t i = 0; i < deletion->hosts->len; i++) {
        g_auto(SqlRows) rows = SQL_ROWS(deletion->sql, "SELECT id FROM origins WHERE host = ?",
                                        sql_int(g_array_index(deletion->hosts, HostName, i).id));
        while (sql_next(&rows)) {
            *sparse_array_at(deletion->host_infos, (uint32_t)sql_column_int(&rows, 0)) = i + 1;
        }
    }
}

// Visits the hosts' windows in a range. The visitor may change or remove the one that it is given.
// A damaged window has the host info 0, and is visited too: it could be any host's.
static void visit(Deletion *deletion, WindowRange range, Visitor visitor, void *context)
{
    range.allows_damage = true;

    g_auto(SqlRows) rows = windows_select(deletion->sql, range);

    while (sql_next(&rows)) {
        uint32_t host_info = window_row_host_info(&rows);
        if (host_info == 0 || *sparse_array_at(deletion->host_infos, host_info) != 0) {
            g_autoptr(Arena) arena = arena_new();
            Window window = window_row(&rows, arena);
            visitor(deletion, &window, context);
        }
    }
}

// The plan's range, widened to whole periods of that length.
static WindowRange whole_periods(const Deletion *deletion, Level level, int64_t period_ns)
{
    return (WindowRange){level, round_down(deletion->plan.since_ns, period_ns),
                         round_up(deletion->plan.until_ns, period_ns)};
}

static bool has_only_day_group_rollup(const Deletion *deletion, const Window *window)
{
    return window->level == LEVEL_DAY && window->start_ns < deletion->plan.cutoffs.of[TIER_SUMMARY];
}

static void count_window(Deletion *deletion, const Window *window, void *context)
{
    Pfleet__Deleted *result = deletion->result;

    if (window->is_damaged) {
        deletion->has_damage = true;
        return;
    }
    result->since_ns =
        result->batches == 0 ? window->start_ns : MIN(result->since_ns, window->start_ns);
    result->until_ns = MAX(result->until_ns, window->last_end_ns);
    result->batches += window->batches;
    result->samples += window_samples(window);
    deletion->has_data[host_number(deletion, window) - 1] = true;
    deletion->leaves_group_totals |= has_only_day_group_rollup(deletion, window);
}

static void describe(Deletion *deletion, const Plan *asked, Arena *arena)
{
    g_autoptr(GArray) ranges = plan_ranges(deletion->sql, &deletion->plan);
    g_autoptr(GPtrArray) caveats = g_ptr_array_new_with_free_func(g_free);
    Pfleet__Deleted *result = deletion->result;

    for (size_t i = 0; i < ranges->len; i++) {
        visit(deletion, g_array_index(ranges, WindowRange, i), count_window, NULL);
    }
    visit(deletion, deletion->captured, count_window, NULL);
    for (size_t i = 0; i < deletion->hosts->len; i++) {
        if (deletion->has_data[i] || deletion->has_damage) {
            MESSAGE_APPEND(arena, result, hosts,
                           arena_strdup(arena, g_array_index(deletion->hosts, HostName, i).name));
        }
    }
    plan_explain(&deletion->plan, asked, caveats);
    if (deletion->has_damage) {
        g_ptr_array_add(caveats,
                        g_strdup("the range has damaged data, which goes too, whatever its host"));
    }
    if (deletion->leaves_group_totals) {
        g_ptr_array_add(
            caveats, g_strdup_printf(
                         "group totals stay: before %s, functions are kept only for whole groups "
                         "of hosts, and a group that has other hosts keeps these samples",
                         moment_format(deletion->plan.cutoffs.of[TIER_SUMMARY]).text));
    }
    g_ptr_array_add(caveats, g_strdup("names stay until they expire: those of hosts, programs and "
                                      "functions, and the stacks that other hosts may share"));
    for (size_t i = 0; i < caveats->len; i++) {
        MESSAGE_APPEND(arena, result, notices, arena_strdup(arena, caveats->pdata[i]));
    }
}

static void roll_again(Deletion *deletion, const Window *window, void *context)
{
    window_set_rolled(deletion->sql, window, false);
    pending_rollup_add(deletion->sql, window, JOB_ROLL, 0);
}

// While hours last, a day's group rollup can be made again without the hosts. It goes with all its
// members.
static void dissolve_day(Deletion *deletion, const Window *day)
{
    g_autoptr(Arena) arena = arena_new();
    WindowRange range = {LEVEL_DAY, day->start_ns, day->start_ns + NS_PER_DAY, day->host_group,
                         .allows_damage = true};
    g_autoptr(GArray) days = windows_read(deletion->sql, range, SIZE_MAX, arena);

    for (size_t i = 0; i < days->len; i++) {
        group_rollup_delete(deletion->sql, g_array_index(days, Window, i).group_rollup);
        window_delete(deletion->sql, &g_array_index(days, Window, i));
    }
    range.level = LEVEL_HOUR;
    g_autoptr(GArray) hours =
        windows_read(deletion->sql, range, days->len > 0 ? SIZE_MAX : 0, arena);
    for (size_t i = 0; i < hours->len; i++) {
        roll_again(deletion, &g_array_index(hours, Window, i), NULL);
    }
}

static void leave_group_rollup(Deletion *deletion, const Window *window)
{
    if (window->level != LEVEL_DAY) {
        group_rollup_delete(deletion->sql, window->group_rollup);
        pending_rollup_add(deletion->sql, window, JOB_GROUP_ROLLUP, 0);
    } else {
        group_rollup_remove_member(deletion->sql, window->group_rollup);
    }
}

static void remove_window(Deletion *deletion, const Window *window, void *days)
{
    if (window->level == LEVEL_DAY && !has_only_day_group_rollup(deletion, window)) {
        g_array_append_vals(days, window, 1);
    } else {
        leave_group_rollup(deletion, window);
        window_delete(deletion->sql, window);
    }
}

static void remove_windows(Deletion *deletion)
{
    g_autoptr(GArray) days = g_array_new(false, false, sizeof(Window));

    for (Level level = LEVEL_BATCH; level < LEVEL_COUNT; level++) {
        visit(deletion, whole_periods(deletion, level, levels[level].period_ns), remove_window,
              days);
    }
    for (Level level = LEVEL_BATCH; level < LEVEL_HOUR; level++) {
        visit(deletion, whole_periods(deletion, level, levels[level + 1].period_ns), roll_again,
              NULL);
    }
    for (size_t i = 0; i < days->len; i++) {
        dissolve_day(deletion, &g_array_index(days, Window, i));
    }
}

// Windows are dear to go through, but a tree that only these hosts had would keep their stacks.
static void remove_unused_trees(Deletion *deletion)
{
    WindowRange hours = whole_periods(deletion, LEVEL_BATCH, NS_PER_HOUR);
    g_autoptr(TupleTable) uses = TUPLE_TABLE_NEW(TreeUse);
    g_auto(SqlRows) trees =
        SQL_ROWS(deletion->sql, "SELECT id FROM trees WHERE hour >= ? AND hour < ? AND capture = 0",
                 sql_int(hours.since_ns / NS_PER_HOUR), sql_int(hours.until_ns / NS_PER_HOUR));

    while (sql_next(&trees)) {
        tuple_table_put(uses, &(int64_t){sql_column_int(&trees, 0)}, NULL);
    }
    hours.allows_damage = true;
    for (; hours.level < LEVEL_DAY; hours.level++) {
        hours.which = hours.level == LEVEL_HOUR ? WINDOWS_ALL : WINDOWS_UNROLLED;
        g_auto(SqlRows) rows = windows_select(deletion->sql, hours);
        while (sql_next(&rows)) {
            Cursor list = window_row(&rows, NULL).series;
            for (SeriesReading series; series_reading_next(&list, &series);) {
                ((TreeUse *)tuple_table_put(uses, &series.tree, NULL))->is_needed = true;
            }
        }
    }
    for (uint32_t i = 0; i < tuple_table_count(uses); i++) {
        const TreeUse *use = tuple_table_at(uses, i);
        if (!use->is_needed) {
            store_drop_tree(deletion->store, use->key.tree);
        }
    }
}

static void note_survivor(Deletion *deletion, const Window *window, void *context)
{
    if (!window->is_damaged) {
        uint32_t number = host_number(deletion, window);
        hosts_note_window(deletion->sql, g_array_index(deletion->hosts, HostName, number - 1).id,
                          window);
    }
}

// Each host's latest window is now another, if it has any.
static void correct_hosts(Deletion *deletion)
{
    Plan everything = plan_settle((Plan){0, END_OF_TIME_NS, .cutoffs = deletion->plan.cutoffs});
    g_autoptr(GArray) ranges = plan_ranges(deletion->sql, &everything);

    for (size_t i = 0; i < deletion->hosts->len; i++) {
        SQL_RUN(deletion->sql, "UPDATE hosts SET start_ns = -1 WHERE host = ?",
                sql_int(g_array_index(deletion->hosts, HostName, i).id));
    }
    for (size_t i = 0; i < ranges->len; i++) {
        visit(deletion, g_array_index(ranges, WindowRange, i), note_survivor, NULL);
    }
    for (size_t i = 0; i < deletion->hosts->len; i++) {
        uint32_t host = g_array_index(deletion->hosts, HostName, i).id;
        if (SQL_NUMBER(deletion->sql, "SELECT start_ns FROM hosts WHERE host = ?", sql_int(host)) <
            0) {
            hosts_forget(deletion->sql, host);
        }
    }
}

static void remove_captured_window(Deletion *deletion, const Window *window, void *captures)
{
    tuple_table_put(captures, &window->host_group, NULL);
    window_delete(deletion->sql, window);
}

static void remove_captured(Deletion *deletion, WindowRange range)
{
    g_autoptr(TupleTable) captures = tuple_table_new(sizeof(uint32_t), sizeof(uint32_t));

    visit(deletion, range, remove_captured_window, captures);
    for (uint32_t i = 0; i < tuple_table_count(captures); i++) {
        uint32_t capture = *(uint32_t *)tuple_table_at(captures, i);
        WindowRange whole = capture_range(deletion->sql, capture);
        whole.allows_damage = true;
        g_autoptr(GArray) rest = windows_read(deletion->sql, whole, 1, NULL);
        if (rest->len == 0) {
            store_drop_capture(deletion->store, capture);
        }
    }
}

static void carry_out(Deletion *deletion)
{
    remove_captured(deletion, deletion->captured);
    if (deletion->plan.since_ns < deletion->plan.until_ns) {
        remove_windows(deletion);
        remove_unused_trees(deletion);
        correct_hosts(deletion);
    }
    mark_set(deletion->sql, MARK_DELETIONS, marks_read(deletion->sql).of[MARK_DELETIONS] + 1);
}

static WindowRange captured_range(Sql *sql, const Pfleet__Delete *request)
{
    return (WindowRange){LEVEL_CAPTURE, request->since != NULL ? request->since->ns : 0,
                         request->until != NULL ? request->until->ns : END_OF_TIME_NS,
                         request->capture[0] != '\0' ? capture_find(sql, request->capture) : 0};
}

// Of the continuous data: an empty range if the request names a capture.
static Plan continuous_plan(Sql *sql, WindowRange captured)
{
    ExpiryCutoffs cutoffs = cutoffs_read(sql);
    int64_t since_ns = MAX(captured.since_ns, cutoffs.of[TIER_YEAR]);

    return (Plan){since_ns, captured.host_group == 0 ? captured.until_ns : since_ns,
                  .cutoffs = cutoffs};
}

static Pfleet__Deleted *run(FileStore *store, const Pfleet__Delete *request, GStrv allowed,
                            Arena *arena)
{
    g_autoptr(GArray) hosts =
        hosts_matching(store->sql, HOSTS_ALL, request->globs, request->n_globs, allowed);
    g_autoptr(SparseArray) host_infos = sparse_array_new();
    g_autofree bool *has_data = g_new0(bool, hosts->len + 1);
    WindowRange captured = captured_range(store->sql, request);
    Plan asked = continuous_plan(store->sql, captured);
    Deletion deletion = {
        store, store->sql, plan_settle(asked), captured,
        hosts, host_infos, has_data,           .result = MESSAGE_NEW(arena, deleted)};

    find_host_infos(&deletion);
    describe(&deletion, &asked, arena);
    if (request->confirmed && deletion.result->n_hosts > 0) {
        carry_out(&deletion);
    }
    return deletion.result;
}

Pfleet__Deleted *file_store_delete(Store *base, const Pfleet__Delete *request, GStrv allowed,
                                   Arena *arena, GError **error)
{
    FileStore *store = file_store(base);

    if (request->confirmed) {
        Pfleet__Deleted *result =
            store_begin(store, error) ? run(store, request, allowed, arena) : NULL;
        return result != NULL && store_check_write(store, error) ? result : NULL;
    }
    sql_begin_reading(store->sql);
    Pfleet__Deleted *preview = run(store, request, allowed, arena);
    bool succeeded = sql_check(store->sql, error);

    sql_end_reading(store->sql);
    return succeeded ? preview : NULL;
}
