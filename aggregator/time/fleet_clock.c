#include "aggregator/time/fleet_clock.h"

#include <inttypes.h>

#include "aggregator/time/fleet_time.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "store/maintenance/expiry.h"
#include "store/snapshot.h"
#include "store/time_ranges.h"

// A batch from further in the future is refused, because it would be kept for too long.
#define LEAD_MAX_NS NS_PER_DAY

// Expiry that is late by less than this, as after a reboot, is not worth a message.
#define NOTABLE_DELAY_NS NS_PER_HOUR

#define SAVE_INTERVAL_NS (10 * NS_PER_MINUTE)
#define HOST_LOG_INTERVAL_NS (10 * NS_PER_MINUTE)

#define HOLD_LOCK(clock)                                                                           \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(clock)->mutex)

// The file `clock` is one line of these numbers. The two moments are as of that uptime.
typedef enum {
    SAVED_BOOT_ID,
    SAVED_UPTIME,
    SAVED_TRUSTED, // 0 if it is only a lower bound
    SAVED_CONFIRMED,
    SAVED_MADE_UP,
    SAVED_COUNT,
} SavedClockField;

typedef enum {
    CLOCK_PROBLEM_NONE,
    CLOCK_PROBLEM_OWN_CLOCK,
    CLOCK_PROBLEM_UNCONFIRMED,
} ClockProblem;

struct FleetClock {
    char *path;
    Retention retention;

    // These belong to the thread that saves.
    bool knows_last_time;
    FleetTime saved;

    GMutex mutex; // for what follows
    FleetTime time;
    ClockProblem logged;
    int64_t next_host_log_ns; // an uptime
};

static bool read_saved(const char *path, int64_t numbers[SAVED_COUNT])
{
    g_autofree char *text = file_read("%s", path);
    g_auto(GStrv) words = g_strsplit(text ?: "", " ", -1);
    bool is_whole = g_strv_length(words) == SAVED_COUNT;

    for (size_t i = 0; i < SAVED_COUNT && is_whole; i++) {
        is_whole = g_ascii_string_to_signed(words[i], 10, 0, END_OF_TIME_NS, &numbers[i], NULL);
    }
    return is_whole;
}

// Within one boot, the uptime tells exactly how long the aggregator was stopped.
static void resume(FleetTime *time, const int64_t saved[SAVED_COUNT])
{
    bool is_same_boot = saved[SAVED_BOOT_ID] != 0 &&
                        (uint64_t)saved[SAVED_BOOT_ID] == time->readings[0].boot_id &&
                        saved[SAVED_UPTIME] <= time->uptime_ns;
    int64_t stopped_ns = is_same_boot ? time->uptime_ns - saved[SAVED_UPTIME] : 0;

    fleet_time_resume_after(time, saved[SAVED_CONFIRMED] + stopped_ns);
    time->made_up_ns = saved[SAVED_MADE_UP];
    if (is_same_boot && saved[SAVED_TRUSTED] != 0) {
        time->trusted_ns = saved[SAVED_TRUSTED] - saved[SAVED_UPTIME];
        time->is_lower_bound = false;
    }
}

FleetClock *fleet_clock_new(const char *state, const Retention *retention)
{
    FleetClock *clock = g_new0(FleetClock, 1);
    int64_t saved[SAVED_COUNT];

    clock->path = g_build_filename(state, "clock", NULL);
    clock->retention = *retention;
    g_mutex_init(&clock->mutex);
    clock->time = fleet_time_new(clock_boot_id(), clock_uptime_ns(), clock_wall_ns());
    clock->knows_last_time = read_saved(clock->path, saved);
    if (clock->knows_last_time) {
        resume(&clock->time, saved);
    }
    return clock;
}

void fleet_clock_free(FleetClock *clock)
{
    g_mutex_clear(&clock->mutex);
    g_free(clock->path);
    g_free(clock);
}

static ShortText describe_offset(int64_t offset_ns)
{
    int64_t seconds = (ABS(offset_ns) + NS_PER_SECOND / 2) / NS_PER_SECOND;

    return short_printf("%s %s", duration_format(seconds * NS_PER_SECOND).text,
                        offset_ns > 0 ? "ahead of" : "behind");
}

static int64_t own_offset_ns(const FleetTime *time)
{
    return time->readings[0].booted_ns + time->uptime_ns - fleet_time_now_ns(time);
}

static int64_t expiry_delay_ns(const FleetTime *time)
{
    return fleet_time_now_ns(time) - fleet_time_confirmed_ns(time);
}

static ClockProblem find_problem(const FleetTime *time)
{
    if (ABS(own_offset_ns(time)) > CLOCK_TOLERANCE_NS) {
        return CLOCK_PROBLEM_OWN_CLOCK;
    }
    return expiry_delay_ns(time) > NOTABLE_DELAY_NS ? CLOCK_PROBLEM_UNCONFIRMED
                                                    : CLOCK_PROBLEM_NONE;
}

static char *describe_problem(const FleetTime *time)
{
    switch (find_problem(time)) {
    case CLOCK_PROBLEM_OWN_CLOCK:
        return g_strdup_printf("the aggregator's clock is %s the fleet's time, and is not used\n"
                               "hint: run NTP on the aggregator's machine",
                               describe_offset(own_offset_ns(time)).text);
    case CLOCK_PROBLEM_UNCONFIRMED:
        return g_strdup_printf(
            "the aggregator's clock is %s the last confirmed time, so data expires that much "
            "later\n"
            "hint: check that clock; if it is right, an agent on another machine will confirm it",
            describe_offset(expiry_delay_ns(time)).text);
    default:
        return NULL;
    }
}

// The caller holds the lock.
static void update(FleetClock *clock)
{
    fleet_time_update(&clock->time, clock_uptime_ns(), clock_wall_ns());

    ClockProblem problem = find_problem(&clock->time);
    if (problem != clock->logged) {
        g_autofree char *message = describe_problem(&clock->time);
        log_line("%s", message ?: "the aggregator's clock agrees with the fleet's time again");
        clock->logged = problem;
    }
}

static FleetTime read_time(FleetClock *clock)
{
    HOLD_LOCK(clock);

    update(clock);
    return clock->time;
}

TrustedTime fleet_clock_read(FleetClock *clock)
{
    FleetTime time = read_time(clock);

    return (TrustedTime){
        .now_ns = fleet_time_now_ns(&time),
        .confirmed_ns = fleet_time_confirmed_ns(&time),
        .is_doubtful = fleet_time_is_doubtful(&time),
    };
}

char *fleet_clock_problem(FleetClock *clock)
{
    FleetTime time = read_time(clock);

    return describe_problem(&time);
}

void fleet_clock_add_notice(FleetClock *clock, Pfleet__Reply *reply, Arena *arena)
{
    g_autofree char *problem = fleet_clock_problem(clock);

    if (problem != NULL) {
        g_autoptr(GString) line = g_string_new(problem);
        g_string_replace(line, "\nhint: ", "; ", 0);
        MESSAGE_APPEND(arena, reply, notices, arena_strdup(arena, line->str));
    }
}

// A store may hold batches from up to LEAD_MAX_NS ahead, so only later ones cast doubt on the
// clock.
static bool resume_from_store(FleetClock *clock, Store *store, GError **error)
{
    g_autoptr(StoreCatalog) catalog = store_catalog(store, NULL, error);
    g_autoptr(GArray) captures = catalog != NULL ? store_captures(store, error) : NULL;

    if (captures == NULL) {
        return false;
    }
    int64_t newest_ns = MIN(catalog->last_end_ns, END_OF_TIME_NS);
    if (captures->len > 0) {
        newest_ns = MAX(newest_ns, g_array_index(captures, CaptureOutline, 0).start_ns);
    }
    HOLD_LOCK(clock);
    update(clock);
    int64_t now_ns = fleet_time_now_ns(&clock->time);
    if (newest_ns > 0 && newest_ns < now_ns) {
        fleet_time_resume_after(&clock->time, newest_ns);
    } else if (newest_ns > now_ns + LEAD_MAX_NS) {
        fleet_time_note_stored(&clock->time, newest_ns);
    }
    return true;
}

static bool is_worth_saving(const FleetTime *time, const FleetTime *saved)
{
    return time->uptime_ns - saved->uptime_ns >= SAVE_INTERVAL_NS ||
           ABS(time->trusted_ns - saved->trusted_ns) > CLOCK_TOLERANCE_NS ||
           ABS(time->confirmed_ns - saved->confirmed_ns) > NS_PER_MINUTE;
}

bool fleet_clock_save(FleetClock *clock, Store *store, GError **error)
{
    if (!clock->knows_last_time && !resume_from_store(clock, store, error)) {
        return false;
    }
    clock->knows_last_time = true;

    FleetTime time = read_time(clock);
    if (is_worth_saving(&time, &clock->saved)) {
        g_autofree char *line =
            g_strdup_printf("%" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
                            time.readings[0].boot_id, time.uptime_ns,
                            time.is_lower_bound ? 0 : time.trusted_ns + time.uptime_ns,
                            time.confirmed_ns + time.uptime_ns, time.made_up_ns);
        // A full disk must not stop expiry, and an older file only confirms less.
        file_write_private(clock->path, line, strlen(line), NULL);
        clock->saved = time;
    }
    return true;
}

bool fleet_clock_add_hello(FleetClock *clock, const char *host, const Pfleet__Hello *hello)
{
    if (hello->time_ns <= 0 || hello->time_ns >= END_OF_TIME_NS) {
        return false;
    }
    HOLD_LOCK(clock);
    FleetTime *time = &clock->time;

    update(clock);
    fleet_time_add_reading(time, hello->boot_id, g_str_hash(host), hello->time_ns);
    update(clock);

    int64_t offset_ns = hello->time_ns - fleet_time_now_ns(time);
    if (ABS(offset_ns) > CLOCK_TOLERANCE_NS && time->uptime_ns >= clock->next_host_log_ns) {
        log_line("the clock of %s is %s the fleet's time, so its batches are corrected\n"
                 "hint: run NTP there; `pfleet hosts` shows every such host",
                 host, describe_offset(offset_ns).text);
        clock->next_host_log_ns = time->uptime_ns + HOST_LOG_INTERVAL_NS;
    }
    return true;
}

static bool check_start(const FleetClock *clock, bool is_capture, int64_t start_ns, GError **error)
{
    int64_t lead_ns = start_ns - fleet_time_now_ns(&clock->time);

    if (lead_ns > LEAD_MAX_NS) {
        return fail(error, ERROR_INVALID,
                    "the batch starts %s after the aggregator's time\n"
                    "hint: check both hosts' clocks",
                    duration_format(lead_ns).text);
    }
    return expiry_check_start(&clock->retention, fleet_time_confirmed_ns(&clock->time), is_capture,
                              start_ns, error);
}

bool fleet_clock_admit_batch(FleetClock *clock, const Pfleet__Batch *batch, GError **error)
{
    HOLD_LOCK(clock);
    bool is_capture = batch->capture[0] != '\0';
    int64_t original_ns = batch->start_ns + batch->clock_offset_ns;
    Sum original_end_ns = (Sum)original_ns + (Sum)(batch_end_ns(batch) - batch->start_ns);
    GError *refusal = NULL;

    update(clock);
    bool was_doubtful = fleet_time_is_doubtful(&clock->time);
    fleet_time_add_batch(&clock->time, batch->boot_id,
                         (int64_t)MIN(original_end_ns, END_OF_TIME_NS));
    if (check_start(clock, is_capture, batch->start_ns, &refusal)) {
        return true;
    }
    // An agent that was told no time, or one that has since been outvoted, must keep the batch.
    bool is_uncorrected =
        was_doubtful && batch->boot_id != 0 && batch->start_ns > fleet_time_now_ns(&clock->time);
    if (is_uncorrected || check_start(clock, is_capture, original_ns, NULL)) {
        refusal->code = ERROR_DENIED;
    }
    g_propagate_error(error, refusal);
    return false;
}

void fleet_clock_review_refusal(const Pfleet__Batch *batch, GError *refusal)
{
    int64_t original_ns = batch->start_ns + batch->clock_offset_ns;

    if (error_is(refusal, ERROR_INVALID) && batch->clock_offset_ns > NS_PER_HOUR &&
        ABS(original_ns - clock_wall_ns()) < NS_PER_HOUR) {
        refusal->code = ERROR_DENIED;
    }
}
