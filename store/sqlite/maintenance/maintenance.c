// Chooses the most pressing chore.
#include "store/maintenance.h"
#include "base/clock.h"
#include "store/sqlite/maintenance/expiry_cutoffs.h"
#include "store/sqlite/maintenance/rollup.h"
#include "store/sqlite/maintenance/sweep.h"

// A period waits for its last batches this long after its end, and after any that is late.
#define GRACE_NS (12 * NS_PER_SECOND)
#define QUIET_NS (5 * NS_PER_SECOND)

// Of the store's size: less than this is not worth rolling up ahead of time.
enum {
    WORTH_HURRYING_DIVISOR = 256
};

// It is one of a sweep, a roll-up, the note that one has failed, and an expiry.
typedef struct {
    Chore base;
    Sweep *sweep;
    Rollup *rollup;
    Todo failed;
    int64_t failed_ns; // 0 unless it has
    Expiry expiry;
    int64_t step;
    int64_t deletions; // when it was prepared
} FileChore;

typedef struct {
    Sql *sql;
    const Retention *retention;
    int64_t now_ns;
    Room room;
    Marks marks;
    GArray *todos;
} Outlook;

void file_chore_free(Chore *base)
{
    FileChore *chore = (FileChore *)base;
    g_clear_pointer(&chore->sweep, sweep_free);
    g_clear_pointer(&chore->rollup, rollup_free);
    g_free(chore);
}

static const Todo *todo_at(const Outlook *outlook, size_t index)
{
    return &g_array_index(outlook->todos, Todo, index);
}

// Waiting for the windows that are still to come makes one sum of them, not many.
static bool is_due(const Outlook *outlook, const Todo *todo)
{
    WindowRange range = todo_range(todo);

    return range.until_ns + GRACE_NS <= outlook->now_ns &&
           ABS(outlook->now_ns - todo->touched_ns) >= QUIET_NS &&
           !todo_has_finer(outlook->sql, todo);
}

static const Todo *first_due(const Outlook *outlook)
{
    for (size_t i = 0; i < outlook->todos->len; i++) {
        if (is_due(outlook, todo_at(outlook, i))) {
            return todo_at(outlook, i);
        }
    }
    return NULL;
}

// One whose windows are before their horizon, and so would be swept once they were rolled up.
static const Todo *first_in_the_way(const Outlook *outlook, int64_t bytes_min)
{
    for (size_t i = 0; i < outlook->todos->len; i++) {
        const Todo *todo = todo_at(outlook, i);
        if (todo->job == JOB_ROLL && todo->bytes >= bytes_min &&
            todo->start_ns < outlook->marks.of[levels[todo->level].tier]) {
            return todo;
        }
    }
    return NULL;
}

static char *describe_early_expiry(const Outlook *outlook, Expiry expiry)
{
    Short size = sum_format_grouped((Sum)outlook->room.size_max);
    Short moment = moment_format(expiry.moment_ns);

    if (expiry.mark == MARK_RECEIPTS) {
        return g_strdup_printf("to stay under %s bytes, batches from before %s are now refused",
                               size.text, moment.text);
    }
    if (expiry.mark == EXPIRY_OF_CAPTURES) {
        return g_strdup_printf("to stay under %s bytes, the capture of %s is dropped", size.text,
                               moment.text);
    }
    return g_strdup_printf("to stay under %s bytes, tier %s now starts at %s", size.text,
                           tier_name((Tier)expiry.mark), moment.text);
}

static char *describe_failure(Sql *sql, const Todo *todo, const GError *failure)
{
    WindowRange range = todo_range(todo);
    g_auto(SqlRows) cohort =
        SQL_ROWS(sql, "SELECT text FROM names WHERE id = ?", sql_int(todo->cohort));

    return g_strdup_printf("cannot roll up %s of the group '%s': %s\n"
                           "hint: other data is not held up; `pfleet delete` can remove this",
                           moment_format_range(range.since_ns, range.until_ns).text,
                           sql_next(&cohort) ? sql_column_text(&cohort, 0) : "", failure->message);
}

// One that cannot be read steps aside, or nothing after it would ever be rolled up, or expire.
static void prepare_rollup(const Outlook *outlook, const Todo *todo, FileChore *chore)
{
    Sql *sql = outlook->sql;
    g_autoptr(GError) failure = NULL;

    chore->rollup = rollup_prepare(sql, todo, &outlook->room);
    if (!sql->cancelled && !sql_check(sql, &failure)) {
        g_clear_pointer(&chore->rollup, rollup_free);
        chore->failed = *todo;
        chore->failed_ns = outlook->now_ns;
        chore->base.news = describe_failure(sql, todo, failure);
    }
}

// Losing summaries or days is the last resort.
static bool is_cheap(Expiry expiry)
{
    return expiry.moment_ns != 0 && expiry.mark != TIER_SUMMARY && expiry.mark != TIER_YEAR;
}

// Before the last resort, every window that might pin a tree is rolled up.
static const Todo *most_pressing(const Outlook *outlook, Expiry early)
{
    if (!room_is_crowded(&outlook->room)) {
        // On a full disk a roll-up would take the space that the log needs.
        return room_disk_is_full(&outlook->room) ? NULL : first_due(outlook);
    }
    int64_t bytes_min = is_cheap(early) ? outlook->room.size_max / WORTH_HURRYING_DIVISOR : 0;
    const Todo *todo = first_in_the_way(outlook, bytes_min);
    return todo == NULL && early.moment_ns == 0 ? first_due(outlook) : todo;
}

// A single window whose roll-up cannot be made to fit passes the limit for a moment. The store
// would jam otherwise.
static void roll_up_or_make_room(const Outlook *outlook, FileChore *chore)
{
    const Room *room = &outlook->room;
    Expiry early =
        expiry_for_room(outlook->sql, outlook->retention, room->size_max, outlook->now_ns);
    const Todo *todo = most_pressing(outlook, early);

    if (todo != NULL && sql_ok(outlook->sql)) {
        prepare_rollup(outlook, todo, chore);
    }
    if (room_is_crowded(room) && early.moment_ns != 0 && chore->failed_ns == 0 &&
        (chore->rollup == NULL || (is_cheap(early) && !rollup_fits(chore->rollup, room)))) {
        g_clear_pointer(&chore->rollup, rollup_free);
        chore->expiry = early;
        chore->base.news = describe_early_expiry(outlook, early);
    }
}

static bool choose(const Outlook *outlook, FileChore *chore)
{
    chore->sweep = sweep_prepare(outlook->sql, &outlook->room, outlook->now_ns);
    if (chore->sweep == NULL) {
        chore->expiry = expiry_by_age(outlook->sql, outlook->retention, outlook->now_ns);
    }
    if (chore->sweep == NULL && chore->expiry.moment_ns == 0) {
        roll_up_or_make_room(outlook, chore);
    }
    return chore->sweep != NULL || chore->rollup != NULL || chore->failed_ns != 0 ||
           chore->expiry.moment_ns != 0;
}

bool file_store_prepare_chore(Store *store, const Retention *retention, int64_t now_ns,
                              Chore **chore, GError **error)
{
    Sql *sql = file_store(store)->sql;
    FileChore *chosen = g_new(FileChore, 1);
    g_autoptr(Chore) base = &chosen->base;

    *chosen = (FileChore){{store->engine}};

    sql_begin_reading(sql);
    g_autoptr(GArray) todos = todo_list(sql, now_ns);
    Outlook outlook = {
        sql, retention, now_ns, room_measure(sql, retention->size_max), marks_read(sql), todos};
    bool has_chore = choose(&outlook, chosen);
    bool succeeded = sql_check(sql, error);

    sql_end_reading(sql);
    chosen->step = room_step(&outlook.room);
    chosen->deletions = outlook.marks.of[MARK_DELETIONS];
    *chore = succeeded && has_chore ? g_steal_pointer(&base) : NULL;
    return succeeded;
}

bool file_store_apply_chore(Store *base, const Chore *any, GError **error)
{
    FileStore *store = file_store(base);
    const FileChore *chore = (const FileChore *)any;
    if (!store_begin(store, error)) {
        return false;
    }
    if (chore->deletions != marks_read(store->sql).of[MARK_DELETIONS]) {
        return store_check_write(store, error); // it may have read what is now gone
    }
    if (chore->sweep != NULL) {
        sweep_apply(store, chore->sweep);
    } else if (chore->rollup != NULL) {
        rollup_apply(store->sql, chore->rollup);
    } else if (chore->failed_ns != 0) {
        todo_note_failure(store->sql, &chore->failed, chore->failed_ns);
    } else {
        expiry_apply(store->sql, chore->expiry, chore->step);
    }
    return store_check_write(store, error);
}
