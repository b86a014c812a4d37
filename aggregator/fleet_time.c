#include "aggregator/fleet_time.h"

// Agents say hello every 5 minutes.
#define READING_LIFE_NS (15 * NS_PER_MINUTE)

// How long the trusted time is kept against a single clock that has been set.
#define STEP_WAIT_NS (10 * NS_PER_MINUTE)

// A machine without a battery-backed clock is first given the time within so long of booting.
#define BOOTING_NS (10 * NS_PER_MINUTE)

// A batch that has not waited in a spool arrives within so long of its end.
#define BATCH_DELAY_NS (5 * NS_PER_MINUTE)

typedef struct {
    int64_t booted_ns;
    int machines;
    bool has_other_machine;
} Vote;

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

// An agent on the aggregator's machine reads the same clock, so the two have one vote.
static Vote count_votes(const FleetTime *time, int64_t booted_ns)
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
    return (Vote){booted_ns, others + has_own, others > 0};
}

// In a tie the earliest time that is possible wins, since it assumes the shortest gap.
static bool is_better(const FleetTime *time, Vote vote, Vote best)
{
    if (vote.machines != best.machines) {
        return vote.machines > best.machines;
    }
    return is_possible(time, vote.booted_ns) &&
           (!is_possible(time, best.booted_ns) || vote.booted_ns < best.booted_ns);
}

static Vote hold_vote(const FleetTime *time)
{
    int64_t own_ns = own_reading(time)->booted_ns;
    Vote best = count_votes(time, own_ns);

    for (size_t i = 1; i < CLOCK_READINGS_MAX; i++) {
        if (is_current(time, &time->readings[i])) {
            Vote vote = count_votes(time, time->readings[i].booted_ns);
            best = is_better(time, vote, best) ? vote : best;
        }
    }
    // A host's reading is late by the time that it took to arrive.
    best.booted_ns = agree(best.booted_ns, own_ns) ? own_ns : best.booted_ns;
    return best;
}

static bool should_follow(const FleetTime *time, Vote vote)
{
    if (vote.machines > 1 || agree(vote.booted_ns, time->trusted_ns) ||
        time->uptime_ns - time->supported_ns >= STEP_WAIT_NS) {
        return true;
    }
    return is_possible(time, vote.booted_ns) &&
           (vote.booted_ns < time->trusted_ns || time->is_lower_bound ||
            time->uptime_ns < BOOTING_NS);
}

// A time is confirmed once both the aggregator's clock and another machine's have reached it.
static void confirm(FleetTime *time, int64_t other_booted_ns)
{
    int64_t both_ns = MIN(other_booted_ns, own_reading(time)->booted_ns);

    time->confirmed_ns = MAX(time->confirmed_ns, MIN(both_ns, time->trusted_ns));
}

static bool do_batches_confirm(const FleetTime *time)
{
    return time->uptime_ns < time->batches_confirm_until_ns;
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

    Vote vote = hold_vote(time);
    bool is_followed = should_follow(time, vote);

    time->is_backed = is_followed && vote.has_other_machine;
    if (is_followed) {
        time->trusted_ns = vote.booted_ns;
        time->supported_ns = uptime_ns;
        time->is_lower_bound = false;
    }
    if (vote.machines > 1) {
        time->confirmed_ns = MIN(time->confirmed_ns, time->trusted_ns);
    }
    for (size_t i = 1; i < CLOCK_READINGS_MAX; i++) {
        const ClockReading *reading = &time->readings[i];
        if (is_current(time, reading) && is_other_machine(time, reading->boot_id)) {
            confirm(time, reading->booted_ns);
        }
    }
}

// Each machine has one reading, and so has each host, whose boot id changes when it restarts.
void fleet_time_add_reading(FleetTime *time, uint64_t boot_id, uint64_t host, int64_t time_ns)
{
    ClockReading *oldest = &time->readings[1];

    for (size_t i = 1; i < CLOCK_READINGS_MAX; i++) {
        ClockReading *reading = &time->readings[i];
        if (reading->boot_id == boot_id || reading->host == host) {
            reading->expires_ns = 0;
        }
        oldest = reading->expires_ns < oldest->expires_ns ? reading : oldest;
    }
    *oldest = (ClockReading){
        .boot_id = boot_id,
        .host = host,
        .booted_ns = time_ns - time->uptime_ns,
        .expires_ns = time->uptime_ns + READING_LIFE_NS,
    };
}

static bool is_just_before(int64_t batch_ns, int64_t clock_ns)
{
    return batch_ns >= clock_ns - BATCH_DELAY_NS && batch_ns <= clock_ns + CLOCK_TOLERANCE_NS;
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
    if (is_just_before(booted_ns, time->confirmed_ns)) {
        time->batches_confirm_until_ns = time->uptime_ns + READING_LIFE_NS;
    }
    if (is_just_before(booted_ns, time->trusted_ns) &&
        !is_just_before(booted_ns, own_reading(time)->booted_ns)) {
        time->supported_ns = time->uptime_ns;
    }
}

bool fleet_time_is_doubtful(const FleetTime *time)
{
    return !time->is_backed &&
           (time->is_lower_bound || !agree(time->trusted_ns, time->confirmed_ns));
}

// The batches that are arriving show the present better than a clock that nothing confirms.
int64_t fleet_time_now_ns(const FleetTime *time)
{
    if (fleet_time_is_doubtful(time) && !time->is_lower_bound && do_batches_confirm(time)) {
        return time->confirmed_ns + time->uptime_ns;
    }
    return time->trusted_ns + time->uptime_ns;
}

int64_t fleet_time_confirmed_ns(const FleetTime *time)
{
    return MIN(time->confirmed_ns + time->made_up_ns + time->uptime_ns, fleet_time_now_ns(time));
}
