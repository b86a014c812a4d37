#include "aggregator/time/fleet_time.h"

// Agents say hello every 5 minutes.
#define READING_LIFE_NS (15 * NS_PER_MINUTE)

// How long the trusted time is kept against a single clock that has been set.
#define STEP_WAIT_NS (10 * NS_PER_MINUTE)

// A machine without a battery-backed clock has its time set within this long after it boots.
#define BOOTING_NS (10 * NS_PER_MINUTE)

// A batch that has not waited in a spool arrives within this long after its end.
#define BATCH_DELAY_NS (5 * NS_PER_MINUTE)

// A batch that arrives this soon after its end counts as a vote.
#define PROMPT_NS (30 * NS_PER_SECOND)

// Batches that have kept pace with the uptime for this long are not a backlog.
#define STEADY_NS NS_PER_MINUTE

// A single clock that is followed back further than this leaves the confirmed time as it is.
#define SETBACK_MAX_NS NS_PER_DAY

typedef struct {
    int64_t booted_ns;
    int machines;
    bool has_other_machine;
} ClockVote;

static bool agree(int64_t first_ns, int64_t second_ns)
{
    return ABS(first_ns - second_ns) <= CLOCK_TOLERANCE_NS;
}

static const ClockReading *own_reading(const FleetTime *time)
{
    return &time->readings[0];
}

static bool is_current(const FleetTime *time, const ClockReading *reading)
{
    return time->uptime_ns < reading->expires_ns;
}

// A boot id that is unknown may be this machine's.
static bool is_other_machine(const FleetTime *time, uint64_t boot_id)
{
    return boot_id != 0 && boot_id != own_reading(time)->boot_id;
}

static bool is_possible(const FleetTime *time, int64_t booted_ns)
{
    return booted_ns >= time->confirmed_ns - CLOCK_TOLERANCE_NS;
}

FleetTime fleet_time_new(uint64_t boot_id, int64_t uptime_ns, int64_t wall_ns)
{
    int64_t booted_ns = wall_ns - uptime_ns;

    return (FleetTime){
        .readings = {{.boot_id = boot_id, .booted_ns = booted_ns, .expires_ns = INT64_MAX}},
        .trusted_ns = booted_ns,
        .confirmed_ns = booted_ns,
        .uptime_ns = uptime_ns,
        .supported_ns = uptime_ns,
    };
}

void fleet_time_resume_after(FleetTime *time, int64_t last_ns)
{
    time->trusted_ns = time->confirmed_ns = last_ns - time->uptime_ns;
    time->is_lower_bound = true;
}

void fleet_time_note_stored(FleetTime *time, int64_t newest_ns)
{
    time->stored_ns = newest_ns - time->uptime_ns;
}

static bool is_before_stored(const FleetTime *time, int64_t booted_ns)
{
    return time->stored_ns != 0 && booted_ns < time->stored_ns - CLOCK_TOLERANCE_NS;
}

static bool do_batches_confirm(const FleetTime *time)
{
    return time->steady.last_ns != 0 && time->uptime_ns - time->steady.last_ns < READING_LIFE_NS;
}

// An agent on the aggregator's machine reads the same clock, so the two have one vote.
static ClockVote count_votes(const FleetTime *time, int64_t booted_ns)
{
    int others = 0;
    bool has_own = false;

    for (size_t i = 0; i < CLOCK_READINGS_MAX; i++) {
        const ClockReading *reading = &time->readings[i];
        if (is_current(time, reading) && agree(reading->booted_ns, booted_ns)) {
            others += is_other_machine(time, reading->boot_id);
            has_own |= !is_other_machine(time, reading->boot_id);
        }
    }
    return (ClockVote){booted_ns, others + has_own, others > 0};
}

// In a tie the earliest time that is possible wins, since it assumes the shortest gap.
static bool is_better(const FleetTime *time, ClockVote vote, ClockVote best)
{
    if (vote.machines != best.machines) {
        return vote.machines > best.machines;
    }
    if (is_before_stored(time, vote.booted_ns) != is_before_stored(time, best.booted_ns)) {
        return is_before_stored(time, best.booted_ns);
    }
    return is_possible(time, vote.booted_ns) &&
           (!is_possible(time, best.booted_ns) || vote.booted_ns < best.booted_ns);
}

static ClockVote hold_vote(const FleetTime *time)
{
    int64_t own_ns = own_reading(time)->booted_ns;
    ClockVote best = count_votes(time, own_ns);

    for (size_t i = 1; i < CLOCK_READINGS_MAX; i++) {
        if (is_current(time, &time->readings[i])) {
            ClockVote vote = count_votes(time, time->readings[i].booted_ns);
            best = is_better(time, vote, best) ? vote : best;
        }
    }
    // A host's reading is late by the time that it took to arrive.
    best.booted_ns = agree(best.booted_ns, own_ns) ? own_ns : best.booted_ns;
    return best;
}

static bool should_follow(const FleetTime *time, ClockVote vote)
{
    bool is_own = vote.booted_ns == own_reading(time)->booted_ns;

    if (!is_own && !is_possible(time, vote.booted_ns) && do_batches_confirm(time)) {
        return false;
    }
    if (vote.machines > 1 || agree(vote.booted_ns, time->trusted_ns) ||
        time->uptime_ns - time->supported_ns >= STEP_WAIT_NS) {
        return true;
    }
    return is_possible(time, vote.booted_ns) &&
           (vote.booted_ns < time->trusted_ns || time->is_lower_bound ||
            is_before_stored(time, time->trusted_ns) || time->uptime_ns < BOOTING_NS);
}

// A time is confirmed once both the aggregator's clock and another machine's have reached it.
static void confirm(FleetTime *time, int64_t other_booted_ns)
{
    int64_t both_ns = MIN(other_booted_ns, own_reading(time)->booted_ns);

    time->confirmed_ns = MAX(time->confirmed_ns, MIN(both_ns, time->trusted_ns));
}

// Without a second clock, a gap is made up for by letting expiry run twice as fast. That is no
// evidence against a host's clock, so it is kept apart from the confirmed time until it is
// complete.
static void make_up_gap(FleetTime *time, int64_t elapsed_ns)
{
    if (!time->is_backed && !time->is_lower_bound && !do_batches_confirm(time)) {
        time->made_up_ns += elapsed_ns;
    }
    if (time->confirmed_ns + time->made_up_ns >= time->trusted_ns) {
        time->confirmed_ns = MAX(time->confirmed_ns, time->trusted_ns);
        time->made_up_ns = 0;
    }
}

void fleet_time_update(FleetTime *time, int64_t uptime_ns, int64_t wall_ns)
{
    make_up_gap(time, uptime_ns - time->uptime_ns);
    time->uptime_ns = uptime_ns;
    time->readings[0].booted_ns = wall_ns - uptime_ns;

    ClockVote vote = hold_vote(time);
    bool is_followed = should_follow(time, vote);

    time->is_backed = is_followed && vote.has_other_machine;
    if (is_followed) {
        time->trusted_ns = vote.booted_ns;
        time->supported_ns = uptime_ns;
        time->is_lower_bound = false;
    }
    if (is_followed &&
        (vote.machines > 1 || time->confirmed_ns - time->trusted_ns <= SETBACK_MAX_NS)) {
        time->confirmed_ns = MIN(time->confirmed_ns, time->trusted_ns);
    }
    if (time->is_backed) {
        time->stored_ns = 0;
    }
    for (size_t i = 1; i < CLOCK_READINGS_MAX; i++) {
        const ClockReading *reading = &time->readings[i];
        if (is_current(time, reading) && is_other_machine(time, reading->boot_id)) {
            confirm(time, reading->booted_ns);
        }
    }
}

// Each machine has one reading, and so has each host, whose boot id changes when it restarts.
static void put_reading(FleetTime *time, ClockReading added)
{
    ClockReading *oldest = &time->readings[1];

    for (size_t i = 1; i < CLOCK_READINGS_MAX; i++) {
        ClockReading *reading = &time->readings[i];
        if (reading->boot_id == added.boot_id || reading->host == added.host) {
            if (added.is_from_batch && !reading->is_from_batch && is_current(time, reading)) {
                return;
            }
            reading->expires_ns = 0;
        }
        oldest = reading->expires_ns < oldest->expires_ns ? reading : oldest;
    }
    *oldest = added;
    oldest->expires_ns = time->uptime_ns + READING_LIFE_NS;
}

void fleet_time_add_reading(FleetTime *time, uint64_t boot_id, uint64_t host, int64_t time_ns)
{
    put_reading(
        time,
        (ClockReading){.boot_id = boot_id, .host = host, .booted_ns = time_ns - time->uptime_ns});
}

static bool is_just_before(int64_t batch_ns, int64_t clock_ns, int64_t delay_ns)
{
    return batch_ns >= clock_ns - delay_ns && batch_ns <= clock_ns + CLOCK_TOLERANCE_NS;
}

// A batch may have waited, so it proposes no time of its own. It can only agree with one.
static void vote_by_batch(FleetTime *time, uint64_t boot_id, int64_t booted_ns)
{
    bool is_for_trusted =
        !time->is_lower_bound && is_just_before(booted_ns, time->trusted_ns, PROMPT_NS);
    int64_t choice_ns = is_for_trusted ? time->trusted_ns : own_reading(time)->booted_ns;

    if (is_just_before(booted_ns, choice_ns, PROMPT_NS)) {
        put_reading(time, (ClockReading){.boot_id = boot_id,
                                         .host = boot_id,
                                         .booted_ns = choice_ns,
                                         .is_from_batch = true});
    }
}

// A backlog moves the confirmed time on faster than the uptime does.
static void note_batch_at_confirmed(FleetTime *time)
{
    if (!do_batches_confirm(time) ||
        ABS(time->confirmed_ns - time->steady.confirmed_ns) > PROMPT_NS) {
        time->steady.confirmed_ns = time->confirmed_ns;
        time->steady.since_ns = time->uptime_ns;
    }
    time->steady.last_ns = time->uptime_ns;
}

void fleet_time_add_batch(FleetTime *time, uint64_t boot_id, int64_t end_ns)
{
    int64_t booted_ns = end_ns - time->uptime_ns;

    if (!is_other_machine(time, boot_id)) {
        return;
    }
    if (time->is_lower_bound) {
        time->trusted_ns = MAX(time->trusted_ns, booted_ns);
    }
    confirm(time, booted_ns);
    vote_by_batch(time, boot_id, booted_ns);
    if (is_just_before(booted_ns, time->confirmed_ns, BATCH_DELAY_NS)) {
        note_batch_at_confirmed(time);
    }
    if (is_just_before(booted_ns, time->trusted_ns, BATCH_DELAY_NS) &&
        !is_just_before(booted_ns, own_reading(time)->booted_ns, BATCH_DELAY_NS)) {
        time->supported_ns = time->uptime_ns;
    }
}

bool fleet_time_is_doubtful(const FleetTime *time)
{
    return !time->is_backed && (time->is_lower_bound || is_before_stored(time, time->trusted_ns) ||
                                !agree(time->trusted_ns, time->confirmed_ns));
}

// The batches that are arriving show the present better than a clock that nothing confirms.
int64_t fleet_time_now_ns(const FleetTime *time)
{
    bool is_steady =
        do_batches_confirm(time) && time->steady.last_ns - time->steady.since_ns >= STEADY_NS;

    if (fleet_time_is_doubtful(time) && !time->is_lower_bound && is_steady) {
        return time->confirmed_ns + time->uptime_ns;
    }
    return time->trusted_ns + time->uptime_ns;
}

int64_t fleet_time_confirmed_ns(const FleetTime *time)
{
    return MIN(time->confirmed_ns + time->made_up_ns + time->uptime_ns, fleet_time_now_ns(time));
}
