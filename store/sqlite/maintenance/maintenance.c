// Prepares and applies a file's maintenance jobs. Sweeps come first, since they free space at no
// cost, then expiry by age, and then roll-ups or, if the file is crowded, early expiry.
#include "store/maintenance.h"
#include "base/clock.h"
#include "store/disk.h"
#include "store/maintenance/expiry.h"
#include "store/sqlite/format/levels.h"
#include "store/sqlite/handle.h"
#include "store/sqlite/maintenance/rollup.h"
#include "store/sqlite/maintenance/sweep.h"
#include "store/sqlite/write/receipts.h"

#define QUIET_NS (5 * NS_PER_SECOND)

enum {
    RECEIPT_BYTES = 24,
    RECEIPTS_SHARE_DIVISOR = 8, // receipts that take more than this part of the store expire early
    RECEIPTS_PER_STEP = 16,     // they are so small that this many count as one row of a job
};

// One of four things: a sweep, a roll-up, the note that a roll-up has failed, or an expiry.
typedef struct {
    MaintenanceJob base;
    Sweep *sweep;
    FileRollup *rollup;
    PendingRollup failed;
    int64_t failed_ns; // 0 unless a roll-up has failed
    Expiry expiry;

    FileSpace space; // these two are as they were when the job was prepared
    Marks marks;
} FileJob;

void file_job_free(MaintenanceJob *base)
{
    FileJob *job = (FileJob *)base;

    g_clear_pointer(&job->sweep, sweep_free);
    g_clear_pointer(&job->rollup, rollup_free);
    g_free(job);
}

// A capture expires whole, when its last batch does.
static int64_t find_oldest(const void *context, int kind, int64_t before_ns)
{
    Sql *sql = (Sql *)context;

    if (kind == KIND_CAPTURES) {
        return SQL_NUMBER(sql,
                          "SELECT ifnull(min(last_start_ns), ?) FROM captures WHERE name NOTNULL",
                          sql_int(END_OF_TIME_NS));
    }
    return kind == KIND_RECEIPTS
               ? receipts_first_ns(sql)
               : level_first_start_ns(sql, tiers[kind].level, marks_read(sql).of[kind]);
}

bool store_is_down_to_reserve(Store *store, const Retention *retention, int64_t now_ns)
{
    return expiry_is_down_to_reserve(
        &(ExpiryInput){retention, now_ns, find_oldest, file_store(store)->sql});
}

// From now on queries ignore what is before the cutoff, and sweeps remove it. Receipts need no
// sweep: up to `receipts_max` of them are removed at once.
static void raise_cutoff(Sql *sql, Expiry expiry, int64_t receipts_max)
{
    Marks marks = marks_read(sql);

    if (expiry.kind == KIND_RECEIPTS) {
        receipts_expire(sql, expiry.cutoff_ns, receipts_max);
    } else if (expiry.kind == KIND_CAPTURES) {
        SQL_RUN(sql, "UPDATE captures SET name = NULL WHERE last_start_ns < ?",
                sql_int(expiry.cutoff_ns));
    } else {
        // No tier outlasts a coarser one.
        for (int tier = TIER_BATCH; tier <= expiry.kind; tier++) {
            mark_set(sql, tier, MAX(marks.of[tier], expiry.cutoff_ns));
        }
    }
}

static char *describe_failure(Sql *sql, const PendingRollup *pending, const GError *failure)
{
    g_auto(SqlRows) host_group =
        SQL_ROWS(sql, "SELECT text FROM names WHERE id = ?", sql_int(pending->host_group));

    return g_strdup_printf(
        "cannot roll up %s of the group '%s': %s\n"
        "hint: other data is not held up; `pfleet delete` can remove this",
        moment_format_range(pending->start_ns, pending_rollup_end_ns(pending)).text,
        sql_next(&host_group) ? sql_column_text(&host_group, 0) : "", failure->message);
}

// A period that cannot be read is set aside, or nothing after it would ever roll up or expire.
static void prepare_rollup(Sql *sql, const PendingRollup *pending, int64_t now_ns, FileJob *job)
{
    g_autoptr(GError) failure = NULL;

    if (pending == NULL || !sql_ok(sql)) {
        return;
    }
    job->rollup = rollup_prepare(sql, pending, &job->space);
    if (!sql->cancelled && !sql_check(sql, &failure)) {
        g_clear_pointer(&job->rollup, rollup_free);
        job->failed = *pending;
        job->failed_ns = now_ns;
        job->base.message = describe_failure(sql, pending, failure);
    }
}

// A roll-up that does not fit gives way to the expiry of some detail, but not to that of summaries
// or days. It then passes the limit for a moment, since the store would be stuck otherwise.
static void make_space(Sql *sql, const ExpiryInput *input, const RollupSchedule *schedule,
                       FileJob *job)
{
    int64_t size_max = job->space.size_max;
    int64_t receipt_bytes = MIN(job->marks.of[MARK_RECEIPT_COUNT], size_max) * RECEIPT_BYTES;
    Expiry early = expiry_for_space(input, receipt_bytes > size_max / RECEIPTS_SHARE_DIVISOR);
    ExpiryCutoffs cutoffs = cutoffs_read(sql);

    prepare_rollup(sql, rollup_schedule_next_for_space(schedule, &cutoffs, early, size_max),
                   input->now_ns, job);
    if (job->rollup != NULL && expiry_loses_only_detail(early) &&
        !rollup_fits(job->rollup, &job->space)) {
        g_clear_pointer(&job->rollup, rollup_free);
    }
    if (job->rollup == NULL && job->failed_ns == 0 && early.cutoff_ns != 0) {
        job->expiry = early;
        job->base.message = expiry_describe(early, size_max);
    }
}

// Returns false if there is nothing to do.
static bool choose(Sql *sql, const Retention *retention, int64_t now_ns, FileJob *job)
{
    ExpiryInput input = {retention, now_ns, find_oldest, sql};

    job->sweep = sweep_prepare(sql, &job->space, now_ns);
    if (job->sweep != NULL) {
        return true;
    }
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        job->expiry = expiry_by_age(&input, kind);
        if (job->expiry.cutoff_ns != 0) {
            return true;
        }
    }
    g_autoptr(GArray) pending = pending_rollup_list(sql, now_ns);
    RollupSchedule schedule = {pending, now_ns, QUIET_NS};

    // On a full disk roll-ups wait, because they would take the space that the log needs.
    if (job->space.is_crowded) {
        make_space(sql, &input, &schedule, job);
    } else if (!job->space.is_disk_full) {
        prepare_rollup(sql, rollup_schedule_next(&schedule), now_ns, job);
    }
    return job->rollup != NULL || job->failed_ns != 0 || job->expiry.cutoff_ns != 0;
}

bool file_store_prepare_job(Store *store, const Retention *retention, int64_t now_ns,
                            MaintenanceJob **job, GError **error)
{
    Sql *sql = file_store(store)->sql;
    FileJob *chosen = g_new0(FileJob, 1);
    g_autoptr(MaintenanceJob) base = &chosen->base;

    base->engine = store->engine;
    sql_begin_reading(sql);
    chosen->space = file_space_measure(sql, retention->size_max);
    chosen->marks = marks_read(sql);
    bool has_job = choose(sql, retention, now_ns, chosen);
    bool succeeded = sql_end_reading(sql, error);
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
    if (job->marks.of[MARK_DELETIONS] != marks_read(store->sql).of[MARK_DELETIONS]) {
        return store_check_write(store, error); // the job may have read data that is now deleted
    }
    if (job->sweep != NULL) {
        sweep_apply(store, job->sweep);
    } else if (job->rollup != NULL) {
        rollup_apply(store->sql, job->rollup);
    } else if (job->failed_ns != 0) {
        pending_rollup_note_failure(store->sql, &job->failed, job->failed_ns);
    } else {
        raise_cutoff(store->sql, job->expiry, RECEIPTS_PER_STEP * job->space.step);
    }
    return store_check_write(store, error);
}
