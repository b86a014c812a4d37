#include "aggregator/time/timekeeper.h"

#include <inttypes.h>

#include "aggregator/time/fleet_time.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "store/expired.h"
#include "store/levels.h"
#include "store/snapshot.h"
#include "store/time_ranges.h"

// A batch from further in the future would outstay every limit of age.
#define LEAD_MAX_NS NS_PER_DAY

// Expiry that is late by less than this, as after a reboot, is not worth a message.
#define NOTABLE_DELAY_NS NS_PER_HOUR

#define SAVE_INTERVAL_NS (10 * NS_PER_MINUTE)
#define HOST_LOG_INTERVAL_NS (10 * NS_PER_MINUTE)

#define HOLD_LOCK(keeper)                                                                          \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(keeper)->mutex)

// The file `clock` is one line of these numbers. The two moments are as of that uptime.
typedef enum {
    SAVED_BOOT_ID,
    SAVED_UPTIME,
    SAVED_TRUSTED, // 0 if it is only a lower bound
    SAVED_CONFIRMED,
    SAVED_MADE_UP,
    SAVED_COUNT,
} SavedField;

typedef enum {
    TROUBLE_NONE,
    TROUBLE_OWN_CLOCK,
    TROUBLE_UNCONFIRMED,
} Trouble;

struct Timekeeper {
    char *path;
    Retention retention;

    // These belong to the thread that saves.
    bool knows_last_time;
    FleetTime saved;

    GMutex mutex; // for what follows
    FleetTime time;
    Trouble logged;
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

Timekeeper *timekeeper_new(const char *state, const Retention *retention)
{
    Timekeeper *keeper = g_new0(Timekeeper, 1);
    int64_t saved[SAVED_COUNT];

    keeper->path = g_build_filename(state, "clock", NULL);
    keeper->retention = *retention;
    g_mutex_init(&keeper->mutex);
    keeper->time = fleet_time_new(clock_boot_id(), clock_uptime_ns(), clock_wall_ns());
    keeper->knows_last_time = read_saved(keeper->path, saved);
    if (keeper->knows_last_time) {
        resume(&keeper->time, saved);
    }
    return keeper;
}

void timekeeper_free(Timekeeper *keeper)
{
    g_mutex_clear(&keeper->mutex);
    g_free(keeper->path);
    g_free(keeper);
}

static Short describe_offset(int64_t offset_ns)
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

static Trouble find_trouble(const FleetTime *time)
{
    if (ABS(own_offset_ns(time)) > CLOCK_TOLERANCE_NS) {
        return TROUBLE_OWN_CLOCK;
    }
    return expiry_delay_ns(time) > NOTABLE_DELAY_NS ? TROUBLE_UNCONFIRMED : TROUBLE_NONE;
}

static char *describe_trouble(const FleetTime *time)
{
    switch (find_trouble(time)) {
    case TROUBLE_OWN_CLOCK:
        return g_strdup_printf("the aggregator's clock is %s the fleet's time, and is not used\n"
                               "hint: run NTP on the aggregator's machine",
                               describe_offset(own_offset_ns(time)).text);
    case TROUBLE_UNCONFIRMED:
        return g_strdup_printf(
            "the aggregator's clock is %s the last confirmed time, so data expires that much "
            "later\n"
            "hint: check that clock; if it is right, an agent on another machine will confirm it",
            describe_offset(expiry_delay_ns(time)).text);
    default:
        return NULL;
    }
}

// The lock is held.
static void update(Timekeeper *keeper)
{
    fleet_time_update(&keeper->time, clock_uptime_ns(), clock_wall_ns());

    Trouble trouble = find_trouble(&keeper->time);
    if (trouble != keeper->logged) {
        g_autofree char *message = describe_trouble(&keeper->time);
        log_line("%s", message ?: "the aggregator's clock agrees with the fleet's time again");
        keeper->logged = trouble;
    }
}

static FleetTime read_time(Timekeeper *keeper)
{
    HOLD_LOCK(keeper);

    update(keeper);
    return keeper->time;
}

TrustedTime timekeeper_read(Timekeeper *keeper)
{
    FleetTime time = read_time(keeper);

    return (TrustedTime){
        .now_ns = fleet_time_now_ns(&time),
        .confirmed_ns = fleet_time_confirmed_ns(&time),
        .is_doubtful = fleet_time_is_doubtful(&time),
    };
}

char *timekeeper_trouble(Timekeeper *keeper)
{
    FleetTime time = read_time(keeper);

    return describe_trouble(&time);
}

void timekeeper_add_notice(Timekeeper *keeper, Pfleet__Reply *reply, Arena *arena)
{
    g_autofree char *trouble = timekeeper_trouble(keeper);

    if (trouble != NULL) {
        g_autoptr(GString) line = g_string_new(trouble);
        g_string_replace(line, "\nhint: ", "; ", 0);
        MESSAGE_APPEND(arena, reply, notices, arena_strdup(arena, line->str));
    }
}

// A store may hold batches from up to LEAD_MAX_NS ahead, which say nothing against the clock.
static bool resume_from_store(Timekeeper *keeper, Store *store, GError **error)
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
    HOLD_LOCK(keeper);
    update(keeper);
    int64_t now_ns = fleet_time_now_ns(&keeper->time);
    if (newest_ns > 0 && newest_ns < now_ns) {
        fleet_time_resume_after(&keeper->time, newest_ns);
    } else if (newest_ns > now_ns + LEAD_MAX_NS) {
        fleet_time_note_stored(&keeper->time, newest_ns);
    }
    return true;
}

static bool is_worth_saving(const FleetTime *time, const FleetTime *saved)
{
    return time->uptime_ns - saved->uptime_ns >= SAVE_INTERVAL_NS ||
           ABS(time->trusted_ns - saved->trusted_ns) > CLOCK_TOLERANCE_NS ||
           ABS(time->confirmed_ns - saved->confirmed_ns) > NS_PER_MINUTE;
}

bool timekeeper_save(Timekeeper *keeper, Store *store, GError **error)
{
    if (!keeper->knows_last_time && !resume_from_store(keeper, store, error)) {
        return false;
    }
    keeper->knows_last_time = true;

    FleetTime time = read_time(keeper);
    if (is_worth_saving(&time, &keeper->saved)) {
        g_autofree char *line =
            g_strdup_printf("%" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
                            time.readings[0].boot_id, time.uptime_ns,
                            time.is_lower_bound ? 0 : time.trusted_ns + time.uptime_ns,
                            time.confirmed_ns + time.uptime_ns, time.made_up_ns);
        // A full disk must not stop expiry, and an older file only confirms less.
        file_write_private(keeper->path, line, strlen(line), NULL);
        keeper->saved = time;
    }
    return true;
}

bool timekeeper_add_hello(Timekeeper *keeper, const char *host, const Pfleet__Hello *hello)
{
    if (hello->time_ns <= 0 || hello->time_ns >= END_OF_TIME_NS) {
        return false;
    }
    HOLD_LOCK(keeper);
    FleetTime *time = &keeper->time;

    update(keeper);
    fleet_time_add_reading(time, hello->boot_id, g_str_hash(host), hello->time_ns);
    update(keeper);

    int64_t offset_ns = hello->time_ns - fleet_time_now_ns(time);
    if (ABS(offset_ns) > CLOCK_TOLERANCE_NS && time->uptime_ns >= keeper->next_host_log_ns) {
        log_line("the clock of %s is %s the fleet's time, so its batches are corrected\n"
                 "hint: run NTP there; `pfleet hosts` shows every such host",
                 host, describe_offset(offset_ns).text);
        keeper->next_host_log_ns = time->uptime_ns + HOST_LOG_INTERVAL_NS;
    }
    return true;
}

static bool check_start(const Timekeeper *keeper, bool is_capture, int64_t start_ns, GError **error)
{
    const Retention *retention = &keeper->retention;
    int64_t life_ns = is_capture ? retention->capture_life_ns : retention->life_ns[TIER_YEAR];
    int64_t oldest_ns = round_down(fleet_time_confirmed_ns(&keeper->time) - life_ns,
                                   is_capture ? 1 : tiers[TIER_YEAR].step_ns);
    int64_t lead_ns = start_ns - fleet_time_now_ns(&keeper->time);

    if (lead_ns > LEAD_MAX_NS) {
        return fail(error, ERROR_INVALID,
                    "the batch starts %s after the aggregator's time\n"
                    "hint: check both hosts' clocks",
                    duration_format(lead_ns).text);
    }
    return start_ns >= oldest_ns || fail_as_expired(start_ns, error);
}

bool timekeeper_admit_batch(Timekeeper *keeper, const Pfleet__Batch *batch, GError **error)
{
    HOLD_LOCK(keeper);
    bool is_capture = batch->capture[0] != '\0';
    int64_t original_ns = batch->start_ns + batch->clock_offset_ns;
    Sum original_end_ns = (Sum)original_ns + (Sum)(batch_end_ns(batch) - batch->start_ns);
    GError *refusal = NULL;

    update(keeper);
    bool was_doubtful = fleet_time_is_doubtful(&keeper->time);
    fleet_time_add_batch(&keeper->time, batch->boot_id,
                         (int64_t)MIN(original_end_ns, END_OF_TIME_NS));
    if (check_start(keeper, is_capture, batch->start_ns, &refusal)) {
        return true;
    }
    // An agent that was told no time, or one that has since been outvoted, must keep the batch.
    bool is_uncorrected =
        was_doubtful && batch->boot_id != 0 && batch->start_ns > fleet_time_now_ns(&keeper->time);
    if (is_uncorrected || check_start(keeper, is_capture, original_ns, NULL)) {
        refusal->code = ERROR_DENIED;
    }
    g_propagate_error(error, refusal);
    return false;
}

void timekeeper_review_refusal(const Pfleet__Batch *batch, GError *refusal)
{
    int64_t original_ns = batch->start_ns + batch->clock_offset_ns;

    if (error_is(refusal, ERROR_INVALID) && batch->clock_offset_ns > NS_PER_HOUR &&
        ABS(original_ns - clock_wall_ns()) < NS_PER_HOUR) {
        refusal->code = ERROR_DENIED;
    }
}
