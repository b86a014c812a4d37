// Chooses the most pressing job.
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
    MaintenanceJob base;
    Sweep *sweep;
    Rollup *rollup;
    PendingRollup failed;
    int64_t failed_ns; // 0 unless it has
    Expiry expiry;
    int64_t step;
    int64_t deletions; // when it was prepared
} FileJob;

typedef struct {
    Sql *sql;
    const Retention *retention;
    int64_t now_ns;
    Room room;
    Marks marks;
    GArray *pending_rollups;
} Outlook;

void file_job_free(MaintenanceJob *base)
{
    FileJob *job = (FileJob *)base;
    g_clear_pointer(&job->sweep, sweep_free);
    g_clear_pointer(&job->rollup, rollup_free);
    g_free(job);
}

static const PendingRollup *pending_rollup_at(const Outlook *outlook, size_t index)
{
    return &g_array_index(outlook->pending_rollups, PendingRollup, index);
}

// Waiting for the windows that are still to come makes one sum of them, not many.
static bool is_due(const Outlook *outlook, const PendingRollup *pending)
{
    WindowRange range = pending_rollup_range(pending);

    return range.until_ns + GRACE_NS <= outlook->now_ns &&
           ABS(outlook->now_ns - pending->touched_ns) >= QUIET_NS &&
           !pending_rollup_has_finer(outlook->sql, pending);
}

static const PendingRollup *first_due(const Outlook *outlook)
{
    for (size_t i = 0; i < outlook->pending_rollups->len; i++) {
        if (is_due(outlook, pending_rollup_at(outlook, i))) {
            return pending_rollup_at(outlook, i);
        }
    }
    return NULL;
}

// One whose windows are before their cutoff, and so would be swept once they were rolled up.
static const PendingRollup *first_in_the_way(const Outlook *outlook, int64_t bytes_min)
{
    for (size_t i = 0; i < outlook->pending_rollups->len; i++) {
        const PendingRollup *pending = pending_rollup_at(outlook, i);
        if (pending->job == JOB_ROLL && pending->bytes >= bytes_min &&
            pending->start_ns < outlook->marks.of[levels[pending->level].tier]) {
            return pending;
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

static char *describe_failure(Sql *sql, const PendingRollup *pending, const GError *failure)
{
    WindowRange range = pending_rollup_range(pending);
    g_auto(SqlRows) host_group =
        SQL_ROWS(sql, "SELECT text FROM names WHERE id = ?", sql_int(pending->host_group));

    return g_strdup_printf("cannot roll up %s of the group '%s': %s\n"
                           "hint: other data is not held up; `pfleet delete` can remove this",
                           moment_format_range(range.since_ns, range.until_ns).text,
                           sql_next(&host_group) ? sql_column_text(&host_group, 0) : "",
                           failure->message);
}

// One that cannot be read steps aside, or nothing after it would ever be rolled up, or expire.
static void prepare_rollup(const Outlook *outlook, const PendingRollup *pending, FileJob *job)
{
    Sql *sql = outlook->sql;
    g_autoptr(GError) failure = NULL;

    job->rollup = rollup_prepare(sql, pending, &outlook->room);
    if (!sql->cancelled && !sql_check(sql, &failure)) {
        g_clear_pointer(&job->rollup, rollup_free);
        job->failed = *pending;
        job->failed_ns = outlook->now_ns;
        job->base.news = describe_failure(sql, pending, failure);
    }
}

// Losing summaries or days is the last resort.
static bool is_cheap(Expiry expiry)
{
    return expiry.moment_ns != 0 && expiry.mark != TIER_SUMMARY && expiry.mark != TIER_YEAR;
}

// Before the last resort, every window that might pin a tree is rolled up.
static const PendingRollup *most_pressing(const Outlook *outlook, Expiry early)
{
    if (!room_is_crowded(&outlook->room)) {
        // On a full disk a roll-up would take the space that the log needs.
        return room_disk_is_full(&outlook->room) ? NULL : first_due(outlook);
    }
    int64_t bytes_min = is_cheap(early) ? outlook->room.size_max / WORTH_HURRYING_DIVISOR : 0;
    const PendingRollup *pending = first_in_the_way(outlook, bytes_min);
    return pending == NULL && early.moment_ns == 0 ? first_due(outlook) : pending;
}

// A single window whose roll-up cannot be made to fit passes the limit for a moment. The store
// would jam otherwise.
static void roll_up_or_make_room(const Outlook *outlook, FileJob *job)
{
    const Room *room = &outlook->room;
    Expiry early =
        expiry_for_room(outlook->sql, outlook->retention, room->size_max, outlook->now_ns);
    const PendingRollup *pending = most_pressing(outlook, early);

    if (pending != NULL && sql_ok(outlook->sql)) {
        prepare_rollup(outlook, pending, job);
    }
    if (room_is_crowded(room) && early.moment_ns != 0 && job->failed_ns == 0 &&
        (job->rollup == NULL || (is_cheap(early) && !rollup_fits(job->rollup, room)))) {
        g_clear_pointer(&job->rollup, rollup_free);
        job->expiry = early;
        job->base.news = describe_early_expiry(outlook, early);
    }
}

static bool choose(const Outlook *outlook, FileJob *job)
{
    job->sweep = sweep_prepare(outlook->sql, &outlook->room, outlook->now_ns);
    if (job->sweep == NULL) {
        job->expiry = expiry_by_age(outlook->sql, outlook->retention, outlook->now_ns);
    }
    if (job->sweep == NULL && job->expiry.moment_ns == 0) {
        roll_up_or_make_room(outlook, job);
    }
    return job->sweep != NULL || job->rollup != NULL || job->failed_ns != 0 ||
           job->expiry.moment_ns != 0;
}

bool file_store_prepare_job(Store *store, const Retention *retention, int64_t now_ns,
                            MaintenanceJob **job, GError **error)
{
    Sql *sql = file_store(store)->sql;
    FileJob *chosen = g_new(FileJob, 1);
    g_autoptr(MaintenanceJob) base = &chosen->base;

    *chosen = (FileJob){{store->engine}};

    sql_begin_reading(sql);
    g_autoptr(GArray) pending_rollups = pending_rollup_list(sql, now_ns);
    Outlook outlook = {sql,
                       retention,
                       now_ns,
                       room_measure(sql, retention->size_max),
                       marks_read(sql),
                       pending_rollups};
    bool has_job = choose(&outlook, chosen);
    bool succeeded = sql_check(sql, error);

    sql_end_reading(sql);
    chosen->step = room_step(&outlook.room);
    chosen->deletions = outlook.marks.of[MARK_DELETIONS];
    *job = succeeded && has_job ? g_steal_pointer(&base) : NULL;
    return succeeded;
}

bool file_store_apply_job(Store *base, const MaintenanceJob *any, GError **error)
{
    FileStore *store = file_store(base);
    const FileJob *job = (const FileJob *)any;
    if (!store_begin(store, error)) {
        return false;
    }
    if (job->deletions != marks_read(store->sql).of[MARK_DELETIONS]) {
        return store_check_write(store, error); // it may have read what is now gone
    }
    if (job->sweep != NULL) {
        sweep_apply(store, job->sweep);
    } else if (job->rollup != NULL) {
        rollup_apply(store->sql, job->rollup);
    } else if (job->failed_ns != 0) {
        pending_rollup_note_failure(store->sql, &job->failed, job->failed_ns);
    } else {
        expiry_apply(store->sql, job->expiry, job->step);
    }
    return store_check_write(store, error);
}
