#include "store/sqlite/format/window.h"

#include "store/sqlite/format/blob.h"
#include "store/sqlite/format/checksum.h"
#include "store/sqlite/format/packing.h"

enum {
    COLUMN_HOST_INFO,
    COLUMN_LEVEL,
    COLUMN_START,
    COLUMN_SERIAL,
    COLUMN_HOST_GROUP,
    COLUMN_GROUP_ROLLUP,
    COLUMN_ROLLED,
    COLUMN_DATA,
    COLUMN_IS_DAMAGED,
    COLUMN_ALLOWS_DAMAGE,
};

#define KEY_OF(window)                                                                             \
    sql_int((window)->level), sql_int((window)->start_ns), sql_int((window)->serial)

// What the column `key_checksum` holds.
#define WINDOW_KEY_CHECKSUM(level_and_start) "(checksum(" level_and_start ") & 0x7fff)"

SeriesReading window_total(const Window *window, uint32_t event)
{
    SeriesReading total = {.event = event};
    Cursor list = window->series;

    for (SeriesReading series; series_reading_next(&list, &series);) {
        if (series.event == event) {
            total.samples += series.samples;
            total.truncated += series.truncated;
            total.weight += series.weight;
        }
    }
    return total;
}

uint64_t window_samples(const Window *window)
{
    Cursor list = window->series;
    uint64_t samples = 0;

    for (SeriesReading series; series_reading_next(&list, &series);) {
        samples += series.samples;
    }
    return samples;
}

Tier window_blob_tier(const Window *window, const SeriesReading *series)
{
    const LevelInfo *level = &levels[window->level];

    if (window->is_group_rollup && window->level == LEVEL_BATCH) {
        return TIER_5M; // its large blobs would leave gaps among the batches' small ones
    }
    return series->tree != 0 ? level->stacks_tier : level->tier;
}

int64_t window_blob_id(const Window *window, const SeriesReading *series)
{
    return blob_id(window_blob_tier(window, series), window->start_ns, series->blob);
}

static void put_list(GString *data, Cursor list)
{
    put_varint(data, list.left);
    g_string_append_len(data, (const char *)list.at, (gssize)list.left);
}

static GString *pack(const Window *window)
{
    GString *data = g_string_new(NULL);
    uint64_t start_ns = (uint64_t)window->start_ns;
    uint64_t duration_ns = (uint64_t)window->duration_ns;

    put_varint(data, window->batches << 1 | window->is_name_shared);
    put_varint(data, duration_ns);
    put_difference(data, (uint64_t)window->interval_ns, duration_ns);
    put_difference(data, (uint64_t)window->last_start_ns, start_ns);
    put_difference(data, (uint64_t)window->last_end_ns, start_ns + duration_ns);
    put_difference(data, (uint64_t)window->clock_offset_ns, 0);
    put_varint(data, window->instance);
    put_varint(data, window->dropped_batches);
    put_list(data, window->notices);
    put_list(data, window->series);
    put_list(data, window->counters);
    put_list(data, window->reported);
    put_list(data, window->batch_id);
    return data;
}

static bool is_time(int64_t time_ns)
{
    return time_ns >= 0 && time_ns <= END_OF_TIME_NS;
}

static bool unpack(Cursor data, Window *window)
{
    uint64_t start_ns = (uint64_t)window->start_ns;
    uint64_t head = cursor_varint(&data);
    uint64_t duration_ns = cursor_varint(&data);

    window->batches = head >> 1;
    window->is_name_shared = (head & 1) != 0;
    window->duration_ns = (int64_t)duration_ns;
    window->interval_ns = (int64_t)cursor_difference(&data, duration_ns);
    window->last_start_ns = (int64_t)cursor_difference(&data, start_ns);
    window->last_end_ns = (int64_t)cursor_difference(&data, start_ns + duration_ns);
    window->clock_offset_ns = (int64_t)cursor_difference(&data, 0);
    window->instance = cursor_varint(&data);
    window->dropped_batches = cursor_varint(&data);
    window->notices = cursor_slice(&data, cursor_varint(&data));
    window->series = cursor_slice(&data, cursor_varint(&data));
    window->counters = cursor_slice(&data, cursor_varint(&data));
    // The first release wrote neither of these.
    window->reported = cursor_slice(&data, data.left > 0 ? cursor_varint(&data) : 0);
    window->batch_id = cursor_slice(&data, data.left > 0 ? cursor_varint(&data) : 0);
    return !data.failed && is_time(window->start_ns) && is_time(window->duration_ns) &&
           is_time(window->interval_ns) && is_time(window->last_start_ns) &&
           is_time(window->last_end_ns) && window->clock_offset_ns >= -END_OF_TIME_NS &&
           window->clock_offset_ns <= END_OF_TIME_NS;
}

void window_insert(Sql *sql, const Window *window)
{
    g_autoptr(GString) data = pack(window);
    int64_t last_serial =
        SQL_NUMBER(sql, "SELECT max(serial) FROM windows WHERE (level, start_ns) = (?, ?)",
                   sql_int(window->level), sql_int(window->start_ns));

    SQL_RUN(sql,
            "INSERT INTO windows (" WINDOWS_COLUMNS ", checksum, key_checksum) "
            "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, checksum(?1, ?2, ?3, ?4, ?5, ?6, ?7, "
            "?8), " WINDOW_KEY_CHECKSUM("?2, ?3") ")",
            sql_int(window->host_info), sql_int(window->level), sql_int(window->start_ns),
            sql_int(last_serial + 1), sql_int(window->host_group), sql_int(window->group_rollup),
            sql_int(window->is_rolled), sql_blob(data->str, data->len));
}

static void delete_blobs(Sql *sql, const Window *window)
{
    Cursor list = window->series;

    for (SeriesReading series; series_reading_next(&list, &series);) {
        if (series.blob != 0) {
            SQL_RUN(sql, "DELETE FROM blobs WHERE id = ?",
                    sql_int(window_blob_id(window, &series)));
        }
    }
}

void window_delete(Sql *sql, const Window *window)
{
    delete_blobs(sql, window);
    SQL_RUN(sql, "DELETE FROM windows WHERE (level, start_ns, serial) = (?, ?, ?)", KEY_OF(window));
    if (window->is_damaged) { // its key may not lead to it
        SQL_RUN(sql,
                "DELETE FROM windows WHERE " IS_DAMAGED(
                    WINDOWS_COLUMNS) " AND (+level, +start_ns, +cohort) = (?, ?, ?)",
                sql_int(window->level), sql_int(window->start_ns), sql_int(window->host_group));
    }
}

// A new checksum must not hide old damage.
#define UPDATE_WINDOW(group_rollup, rolled)                                                        \
    "UPDATE windows SET pool = " group_rollup ", rolled = " rolled ", checksum = "                 \
    "checksum(origin, level, start_ns, serial, cohort, " group_rollup ", " rolled                  \
    ", data), key_checksum = " WINDOW_KEY_CHECKSUM(                                                \
        "level, start_ns") " "                                                                     \
                           "WHERE (level, start_ns, serial) = (?2, ?3, ?4) AND NOT " IS_DAMAGED(   \
                               WINDOWS_COLUMNS)

void window_set_rolled(Sql *sql, const Window *window, bool is_rolled)
{
    SQL_RUN(sql, UPDATE_WINDOW("pool", "?1"), sql_int(is_rolled), KEY_OF(window));
}

void window_set_group_rollup(Sql *sql, const Window *window, int64_t group_rollup)
{
    SQL_RUN(sql, UPDATE_WINDOW("?1", "rolled"), sql_int(group_rollup), KEY_OF(window));
}

#define IS_MISPLACED "(key_checksum != " WINDOW_KEY_CHECKSUM("level, start_ns") ")"
#define IN_RANGE "level = ?1 AND start_ns >= ?2 AND start_ns < ?3"
#define FORWARDS " ORDER BY level DESC, start_ns, serial LIMIT 1)"
#define BACKWARDS " ORDER BY level, start_ns DESC, serial DESC LIMIT 1)"

// The column is NULL, or missing, where format 1 wrote the row.
#define IS_FIRST_MISPLACED                                                                         \
    "(SELECT " IS_MISPLACED " IS TRUE FROM (SELECT *, NULL AS key_checksum FROM windows) WHERE "

// A search that a misplaced row leads astray ends next to that row, so it is enough to check the
// rows on both sides of the range. A misplaced row within the range stops a scan early, so the scan
// must also be able to reach the range's last row.
bool windows_are_in_order(Sql *sql, WindowRange range)
{
    // clang-format off
    return SQL_NUMBER(sql,
        "SELECT coalesce(" IS_FIRST_MISPLACED "level = ?1 AND start_ns < ?2" BACKWARDS ", "
                           IS_FIRST_MISPLACED "level > ?1" BACKWARDS ", 0) "
            "OR coalesce(" IS_FIRST_MISPLACED "level = ?1 AND start_ns >= ?3" FORWARDS ", "
                           IS_FIRST_MISPLACED "level < ?1" FORWARDS ", 0) "
            "OR (SELECT NOT EXISTS (SELECT 1 FROM windows WHERE " IN_RANGE " "
                                   "AND +start_ns = last.start_ns AND +serial = last.serial) "
                "FROM (SELECT start_ns, serial FROM windows WHERE " IN_RANGE BACKWARDS " AS last)",
        sql_int(range.level), sql_int(range.since_ns), sql_int(range.until_ns)) == 0;
    // clang-format on
}

void windows_delete_misplaced(Sql *sql)
{
    SQL_RUN(sql, "DELETE FROM windows WHERE " IS_MISPLACED);
}

// A damaged window may be of any host group, and rolled up or not.
SqlRows windows_select(Sql *sql, WindowRange range)
{
    if (!range.allows_damage && !windows_are_in_order(sql, range)) {
        sql_fail_damaged(sql, "a window's time");
    }
    // clang-format off
    return SQL_ROWS(sql,
        "SELECT " WINDOWS_COLUMNS ", " IS_DAMAGED(WINDOWS_COLUMNS) ", ?6 FROM " CHECKED("windows")
        " WHERE level = ?1 AND start_ns >= ?2 AND start_ns < ?3 "
        "AND ((?4 = 0 OR cohort = ?4) AND ?5 IN (0, rolled + 1) "
             "OR NOT ?6 AND " IS_DAMAGED(WINDOWS_COLUMNS) ") ORDER BY start_ns, serial",
        sql_int(range.level), sql_int(range.since_ns), sql_int(range.until_ns),
        sql_int(range.host_group), sql_int(range.which), sql_int(range.allows_damage));
    // clang-format on
}

static void note_damage(const SqlRows *rows)
{
    if (sql_column_int(rows, COLUMN_ALLOWS_DAMAGE) == 0) {
        sql_fail_damaged(rows->sql, "a window");
    }
}

uint32_t window_row_host_info(const SqlRows *rows)
{
    if (sql_column_int(rows, COLUMN_IS_DAMAGED) != 0) {
        note_damage(rows);
        return 0;
    }
    return (uint32_t)sql_column_int(rows, COLUMN_HOST_INFO);
}

static Cursor keep_bytes(Cursor bytes, Arena *arena)
{
    return arena != NULL ? cursor_over(arena_copy(arena, bytes.at, bytes.left), bytes.left) : bytes;
}

Window window_row(const SqlRows *rows, Arena *arena)
{
    Window window = {
        .level = (Level)sql_column_int(rows, COLUMN_LEVEL),
        .start_ns = sql_column_int(rows, COLUMN_START),
        .serial = sql_column_int(rows, COLUMN_SERIAL),
        .host_info = window_row_host_info(rows),
        .host_group = (uint32_t)sql_column_int(rows, COLUMN_HOST_GROUP),
        .group_rollup = sql_column_int(rows, COLUMN_GROUP_ROLLUP),
        .is_rolled = sql_column_int(rows, COLUMN_ROLLED) != 0,
    };
    Window head = window;

    if (sql_column_int(rows, COLUMN_IS_DAMAGED) != 0 || window.level > LEVEL_CAPTURE ||
        !unpack(keep_bytes(sql_column_bytes(rows, COLUMN_DATA), arena), &window)) {
        note_damage(rows);
        head.is_damaged = true;
        return sql_ok(rows->sql) ? head : (Window){0};
    }
    return window;
}

GArray *windows_read(Sql *sql, WindowRange range, size_t limit, Arena *arena)
{
    GArray *windows = g_array_new(false, false, sizeof(Window));
    g_auto(SqlRows) rows = windows_select(sql, range);

    while (windows->len < limit && sql_next(&rows)) {
        Window window = window_row(&rows, arena);
        g_array_append_val(windows, window);
    }
    return windows;
}

WindowTimes window_times(const Window *window)
{
    return (WindowTimes){
        .start_ns = window->start_ns,
        .last_start_ns = window->last_start_ns,
        .last_end_ns = window->last_end_ns,
        .interval_ns = window->interval_ns,
        .clock_offset_ns = window->clock_offset_ns,
        .corrected_ns = window->last_start_ns,
        .batches = window->batches,
        .dropped_batches = window->dropped_batches,
        .instance = window->instance,
        .is_name_shared = window->is_name_shared,
    };
}

// Of a damaged group rollup it gives only that.
static GroupRollup read_group_rollup(Sql *sql, int64_t id, Arena *arena)
{
    g_auto(SqlRows) rows =
        SQL_ROWS(sql,
                 "SELECT level, start_ns, members, series, " IS_DAMAGED(
                     GROUP_ROLLUPS_COLUMNS) " FROM " CHECKED("pools") " WHERE id = ?",
                 sql_int(id));
    GroupRollup group_rollup = {.window.is_group_rollup = true};

    if (!sql_next(&rows)) {
        return group_rollup;
    }
    group_rollup.window.is_damaged = sql_column_int(&rows, 4) != 0;
    if (!group_rollup.window.is_damaged) {
        group_rollup.window.level = (Level)CLAMP(sql_column_int(&rows, 0), 0, LEVEL_DAY);
        group_rollup.window.start_ns = sql_column_int(&rows, 1);
        group_rollup.window.serial = id;
        group_rollup.members = sql_column_int(&rows, 2);
        group_rollup.window.series = keep_bytes(sql_column_bytes(&rows, 3), arena);
    }
    return group_rollup;
}

GroupRollup group_rollup_read(Sql *sql, int64_t id, Arena *arena)
{
    GroupRollup group_rollup = read_group_rollup(sql, id, arena);

    if (group_rollup.window.is_damaged) {
        sql_fail_damaged(sql, "the sum of a group of hosts");
    }
    return group_rollup;
}

int64_t group_rollup_insert(Sql *sql, const GroupRollup *group_rollup)
{
    const Window *window = &group_rollup->window;
    int64_t id = SQL_INSERT(
        sql, "INSERT INTO pools (level, start_ns, members, series) VALUES (?, ?, ?, ?)",
        sql_int(window->level), sql_int(window->start_ns), sql_int(group_rollup->members),
        sql_blob(window->series.at, window->series.left));

    SQL_RUN(sql, SET_CHECKSUM("pools", GROUP_ROLLUPS_COLUMNS), sql_int(id));
    return id;
}

void group_rollup_delete(Sql *sql, int64_t id)
{
    g_autoptr(Arena) arena = arena_new();
    GroupRollup group_rollup = read_group_rollup(sql, id, arena);

    delete_blobs(sql, &group_rollup.window);
    SQL_RUN(sql, "DELETE FROM pools WHERE id = ?", sql_int(id));
}

void group_rollup_remove_member(Sql *sql, int64_t id)
{
    if (read_group_rollup(sql, id, NULL).members <= 1) {
        group_rollup_delete(sql, id);
        return;
    }
    SQL_RUN(sql, "UPDATE pools SET members = members - 1, checksum = NULL WHERE id = ?",
            sql_int(id));
    SQL_RUN(sql, SET_CHECKSUM("pools", GROUP_ROLLUPS_COLUMNS), sql_int(id));
}
