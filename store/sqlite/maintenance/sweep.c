#include "store/sqlite/maintenance/sweep.h"

#include "store/sqlite/format/blob.h"
#include "store/sqlite/format/captures.h"
#include "store/sqlite/format/rollup_queue.h"
#include "store/sqlite/format/window.h"
#include "store/sqlite/write/dictionary.h"
#include "store/sqlite/write/hosts.h"
#include "store/sqlite/write/open_trees.h"

enum {
    NO_DAY = 1 << 30, // later than any
    PAGES_PER_LARGE_ROW = 16,
};

// One kind of thing to remove. The reader finds numbers that stand for some, and the writer removes
// each, if it still may: a late batch may have come in between.
typedef struct {
    void (*find)(Sql *sql, Sweep *sweep);
    void (*remove)(FileStore *store, const Sweep *sweep, int64_t item);
} SweepKind;

struct Sweep {
    const SweepKind *kind;
    FileSpace space;
    int64_t step;
    int64_t now_ns;
    Marks marks;
    GArray *items;
    struct {
        Mark mark;
        int64_t day;
        const char *remove;
    } names;
};

void sweep_free(Sweep *sweep)
{
    g_array_unref(sweep->items);
    g_free(sweep);
}

static void add_item(Sweep *sweep, int64_t item)
{
    g_array_append_val(sweep->items, item);
}

static void add_items(Sweep *sweep, SqlRows rows)
{
    while (sweep->items->len < sweep->step && sql_next(&rows)) {
        add_item(sweep, sql_column_int(&rows, 0));
    }
    sql_done(&rows);
}

static int64_t level_cutoff_ns(const Sweep *sweep, Level level)
{
    return sweep->marks.of[levels[level].tier];
}

// Damage can put a window out of order, and it would then hide the expired ones after it.
static void find_misplaced(Sql *sql, Sweep *sweep)
{
    for (Level level = LEVEL_BATCH; level < LEVEL_COUNT && sweep->items->len == 0; level++) {
        int64_t cutoff_ns = level_cutoff_ns(sweep, level);
        if (cutoff_ns > 0 && !windows_are_in_order(sql, (WindowRange){level, 0, cutoff_ns})) {
            add_item(sweep, level);
        }
    }
}

static void remove_misplaced(FileStore *store, const Sweep *sweep, int64_t level)
{
    windows_delete_misplaced(store->sql);
}

// A window that is not rolled up yet stays, since it is the only copy.
static void find_windows(Sql *sql, Sweep *sweep)
{
    for (Level level = LEVEL_BATCH; level < LEVEL_COUNT; level++) {
        add_items(
            sweep,
            SQL_ROWS(
                sql,
                "SELECT level FROM windows WHERE level = ? AND start_ns < ? AND rolled LIMIT 1",
                sql_int(level), sql_int(level_cutoff_ns(sweep, level))));
    }
}

// Returns how many it has removed.
static size_t remove_some_windows(Sql *sql, WindowRange range, int64_t limit)
{
    range.allows_damage = true;

    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) windows = windows_read(sql, range, (size_t)limit, arena);

    for (size_t i = 0; i < windows->len; i++) {
        window_delete(sql, &g_array_index(windows, Window, i));
    }
    return windows->len;
}

// Only batches refer to a tree's source lines and addresses, so those go with the last batch of
// the tree's hour. The present hour keeps them, since its next batch would only start a new tree.
static void remove_unused_sites(FileStore *store, const Sweep *sweep, int64_t since_ns)
{
    int64_t until_ns =
        MIN(round_up(level_cutoff_ns(sweep, LEVEL_BATCH), NS_PER_HOUR), sweep->now_ns);
    g_auto(SqlRows) trees =
        SQL_ROWS(store->sql,
                 "SELECT id FROM trees WHERE hour >= ?1 / ?3 AND hour < ?2 / ?3 AND capture = 0 "
                 "AND NOT EXISTS (SELECT 1 FROM windows WHERE level = 0 "
                 "AND start_ns >= hour * ?3 AND start_ns < (hour + 1) * ?3)",
                 sql_int(since_ns), sql_int(until_ns), sql_int(NS_PER_HOUR));

    while (sql_next(&trees)) {
        open_trees_drop_sites(store->open_trees, sql_column_int(&trees, 0));
    }
}

static void remove_windows(FileStore *store, const Sweep *sweep, int64_t level)
{
    WindowRange range = {(Level)level, 0, level_cutoff_ns(sweep, (Level)level),
                         .which = WINDOWS_ROLLED};
    int64_t first_ns = level_first_start_ns(store->sql, range.level, 0);

    remove_some_windows(store->sql, range,
                        sweep->step / (level == LEVEL_HOUR ? PAGES_PER_LARGE_ROW : 1));
    if (level == LEVEL_BATCH) {
        remove_unused_sites(store, sweep, first_ns);
    }
}

static void find_capture(Sql *sql, Sweep *sweep)
{
    add_items(sweep, SQL_ROWS(sql, "SELECT id FROM captures WHERE name ISNULL LIMIT 1"));
}

static void remove_capture(FileStore *store, const Sweep *sweep, int64_t id)
{
    WindowRange range = capture_range(store->sql, (uint32_t)id);

    if (remove_some_windows(store->sql, range, sweep->step / PAGES_PER_LARGE_ROW) == 0) {
        open_trees_drop_capture(store->open_trees, (uint32_t)id);
    }
}

static void find_group_rollups(Sql *sql, Sweep *sweep)
{
    sweep->step /= PAGES_PER_LARGE_ROW;
    for (Level level = LEVEL_BATCH; level < LEVEL_COUNT; level++) {
        add_items(sweep,
                  SQL_ROWS(sql, "SELECT id FROM pools WHERE level = ? AND start_ns < ?",
                           sql_int(level),
                           sql_int(group_rollup_cutoff_ns(level, &sweep->marks, sweep->now_ns))));
    }
}

static void remove_group_rollup(FileStore *store, const Sweep *sweep, int64_t id)
{
    group_rollup_delete(store->sql, id);
}

// A spool that is days late asks for thousands of group rollups that would expire as soon as made.
static void find_expired_pending_rollups(Sql *sql, Sweep *sweep)
{
    for (Level level = LEVEL_BATCH; level < LEVEL_DAY; level++) {
        add_items(
            sweep,
            SQL_ROWS(sql,
                     "SELECT level FROM todo WHERE (level, job) = (?, ?) AND start_ns < ? LIMIT 1",
                     sql_int(level), sql_int(JOB_GROUP_ROLLUP),
                     sql_int(group_rollup_cutoff_ns(level, &sweep->marks, sweep->now_ns))));
    }
}

static void remove_expired_pending_rollups(FileStore *store, const Sweep *sweep, int64_t level)
{
    SQL_RUN(store->sql, "DELETE FROM todo WHERE (level, job) = (?, ?) AND start_ns < ?",
            sql_int(level), sql_int(JOB_GROUP_ROLLUP),
            sql_int(group_rollup_cutoff_ns((Level)level, &sweep->marks, sweep->now_ns)));
}

// An hour's stacks go before its window, which stays as long as its summary.
static void find_hourly_stacks(Sql *sql, Sweep *sweep)
{
    sweep->step /= PAGES_PER_LARGE_ROW;
    add_items(sweep, SQL_ROWS(sql, "SELECT id FROM blobs WHERE id >= ? AND id < ?",
                              sql_int(blob_id(TIER_1H, 0, 0)),
                              sql_int(blob_id(TIER_1H, sweep->marks.of[TIER_1H], 0))));
}

static void remove_blob(FileStore *store, const Sweep *sweep, int64_t id)
{
    SQL_RUN(store->sql, "DELETE FROM blobs WHERE id = ?", sql_int(id));
}

// The first tree from an id on that is past the cutoff, and that no finer window still needs.
static int64_t dead_tree(Sql *sql, const Sweep *sweep, int64_t least_id)
{
    return SQL_NUMBER(
        sql,
        "SELECT min(id) FROM trees WHERE hour < ?1 / ?2 AND +id >= ?3 AND capture = 0 "
        "AND NOT EXISTS (SELECT 1 FROM windows WHERE level IN (0, 1) "
        "AND start_ns >= hour * ?2 AND start_ns < (hour + 1) * ?2)",
        sql_int(sweep->marks.of[TIER_1H]), sql_int(NS_PER_HOUR), sql_int(least_id));
}

static void find_tree(Sql *sql, Sweep *sweep)
{
    int64_t id = dead_tree(sql, sweep, 0);

    if (id != 0) {
        add_item(sweep, id);
    }
}

static void remove_tree(FileStore *store, const Sweep *sweep, int64_t id)
{
    if (dead_tree(store->sql, sweep, id) == id) {
        open_trees_drop_tree(store->open_trees, id);
    }
}

static int64_t first_window_ns(Sql *sql)
{
    int64_t first_ns = END_OF_TIME_NS;

    for (Level level = LEVEL_BATCH; level < LEVEL_COUNT; level++) {
        first_ns = MIN(first_ns, level_first_start_ns(sql, level, 0));
    }
    return first_ns;
}

static void find_hosts(Sql *sql, Sweep *sweep)
{
    add_items(sweep, SQL_ROWS(sql, "SELECT host FROM hosts WHERE start_ns < ?",
                              sql_int(first_window_ns(sql))));
}

static void remove_host(FileStore *store, const Sweep *sweep, int64_t host)
{
    if (SQL_NUMBER(store->sql, "SELECT start_ns < ? FROM hosts WHERE host = ?",
                   sql_int(first_window_ns(store->sql)), sql_int(host)) != 0) {
        hosts_forget(store->sql, (uint32_t)host);
    }
}

// A name that was last used before this day is no longer needed. The day comes from the data that
// is left, and not from the cutoffs, because late data may be behind those.
static int64_t first_day_in_use(Sql *sql, Mark mark)
{
    if (mark == MARK_DETAIL_NAMES) {
        return SQL_NUMBER(sql, "SELECT ifnull(min(hour) / 24, ?) FROM trees", sql_int(NO_DAY));
    }
    int64_t captured_ns = level_first_start_ns(sql, LEVEL_CAPTURE, 0);
    int64_t continuous_ns = first_window_ns(sql);
    return SQL_NUMBER(sql, "SELECT min(?1, ifnull(min(start_ns), ?1)) / ?2 FROM hosts",
                      sql_int(MIN(captured_ns, continuous_ns)), sql_int(NS_PER_DAY));
}

#define DICTIONARY(mark, table, test)                                                              \
    {                                                                                              \
        mark, "SELECT id FROM " table " WHERE day < ?1" test,                                      \
            "DELETE FROM " table " WHERE day < ?1 AND id = ?2" test                                \
    }

// Uploaded symbols stay while data of their build keeps coming.
#define BUILD_IS_GONE                                                                              \
    " AND NOT EXISTS (SELECT 1 FROM names WHERE text = build_id AND names.day >= ?1)"

static const struct {
    Mark mark;
    const char *select;
    const char *remove;
} dictionaries[] = {
    DICTIONARY(MARK_DETAIL_NAMES, "programs", ""),
    DICTIONARY(MARK_DETAIL_NAMES, "names", " AND NOT lasting"),
    DICTIONARY(MARK_DETAIL_NAMES, "supplied", " AND of_lines" BUILD_IS_GONE),
    DICTIONARY(MARK_LASTING_NAMES, "functions", ""),
    DICTIONARY(MARK_LASTING_NAMES, "events", ""),
    DICTIONARY(MARK_LASTING_NAMES, "origins", ""),
    DICTIONARY(MARK_LASTING_NAMES, "names", " AND lasting"),
    DICTIONARY(MARK_LASTING_NAMES, "supplied", BUILD_IS_GONE),
};

// Finding unused names takes a pass over all of them, so a mark remembers that there are none.
static void find_names(Sql *sql, Sweep *sweep)
{
    for (Mark mark = MARK_DETAIL_NAMES; mark <= MARK_LASTING_NAMES && sweep->items->len == 0;
         mark++) {
        sweep->names.mark = mark;
        sweep->names.day = first_day_in_use(sql, mark);
        if (sweep->names.day == sweep->marks.of[mark]) {
            continue;
        }
        for (size_t i = 0; i < G_N_ELEMENTS(dictionaries) && sweep->items->len == 0; i++) {
            sweep->names.remove = dictionaries[i].remove;
            if (dictionaries[i].mark == mark) {
                add_items(sweep, sql_rows(sql, dictionaries[i].select,
                                          SQL_VALUES(sql_int(sweep->names.day))));
            }
        }
        if (sweep->items->len == 0) {
            add_item(sweep, 0); // no row has that id
        }
    }
}

static void remove_name(FileStore *store, const Sweep *sweep, int64_t id)
{
    int64_t day = sweep->names.day;

    if (id == 0) {
        mark_set(store->sql, sweep->names.mark, day);
    } else if (first_day_in_use(store->sql, sweep->names.mark) >= day) {
        sql_number(store->sql, sweep->names.remove, SQL_VALUES(sql_int(day), sql_int(id)));
        dictionary_forget(store->dictionary);
    }
}

// Freed pages are used again, so the file shrinks only when its limit has been lowered.
static void find_spare_pages(Sql *sql, Sweep *sweep)
{
    const FileSpace *space = &sweep->space;

    for (int64_t pages = space->pages;
         pages > space->pages_max && !space->is_crowded && sweep->items->len < sweep->step;
         pages--) {
        add_item(sweep, pages);
    }
}

static void remove_page(FileStore *store, const Sweep *sweep, int64_t page)
{
    sql_script(store->sql, "PRAGMA incremental_vacuum(1)");
}

Sweep *sweep_prepare(Sql *sql, const FileSpace *space, int64_t now_ns)
{
    static const SweepKind kinds[] = {
        {find_capture, remove_capture},
        {find_windows, remove_windows},
        {find_misplaced, remove_misplaced},
        {find_group_rollups, remove_group_rollup},
        {find_hourly_stacks, remove_blob},
        {find_tree, remove_tree},
        {find_hosts, remove_host},
        {find_names, remove_name},
        {find_spare_pages, remove_page},
        {find_expired_pending_rollups, remove_expired_pending_rollups},
    };
    Sweep *sweep = g_new(Sweep, 1);

    *sweep = (Sweep){.space = *space,
                     .now_ns = now_ns,
                     .marks = marks_read(sql),
                     .items = g_array_new(false, false, sizeof(int64_t))};
    for (sweep->kind = kinds; sweep->kind < kinds + G_N_ELEMENTS(kinds); sweep->kind++) {
        sweep->step = space->step;
        sweep->kind->find(sql, sweep);
        if (sweep->items->len > 0) {
            return sweep;
        }
    }
    sweep_free(sweep);
    return NULL;
}

void sweep_apply(FileStore *store, const Sweep *sweep)
{
    for (size_t i = 0; i < sweep->items->len; i++) {
        sweep->kind->remove(store, sweep, g_array_index(sweep->items, int64_t, i));
    }
}
