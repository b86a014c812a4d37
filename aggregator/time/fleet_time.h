// Works out the fleet's time from several clocks, so that no single one has to be right.
// docs/operation/clocks.md gives the rules. This module reads no clock itself, and is not
// thread-safe.
//
// A clock is represented by the moment at which it says that the aggregator's machine booted: its
// time less that machine's uptime. That stays the same while the clock runs, and changes when the
// clock is set.
#pragma once

#include "base/clock.h"

enum {
    CLOCK_READINGS_MAX = 64
};

typedef struct {
    uint64_t boot_id; // of its machine
    uint64_t host;    // a hash of the host's name
    int64_t booted_ns;
    int64_t expires_ns; // an uptime
    bool is_from_batch; // it only says that the batch agreed with this time
} ClockReading;

typedef struct {
    ClockReading readings[CLOCK_READINGS_MAX]; // the aggregator's own, then the latest hosts'
    int64_t trusted_ns;                        // these two are boot moments, as described above
    int64_t confirmed_ns;
    int64_t stored_ns;   // the same by the store's newest data, if that is far ahead; else 0
    int64_t made_up_ns;  // how much of an unconfirmed gap expiry has made up for
    bool is_lower_bound; // no clock has given a possible time since the machine restarted
    bool is_backed;      // another machine's clock agrees with the trusted time

    // Uptimes.
    int64_t uptime_ns;    // at the last update
    int64_t supported_ns; // when a clock last agreed with the trusted time

    // Other machines' batches that have been arriving at the confirmed time.
    struct {
        int64_t confirmed_ns; // as it was when they began
        int64_t since_ns;     // these two are uptimes
        int64_t last_ns;
    } steady;
} FleetTime;

// Starts by believing the aggregator's own clock.
FleetTime fleet_time_new(uint64_t boot_id, int64_t uptime_ns, int64_t wall_ns);

// Continues from `last_ns`, a time that is known to have passed, but not how long ago.
void fleet_time_resume_after(FleetTime *time, int64_t last_ns);

// The store has data of a time that the aggregator's clock is far behind. Either may be wrong, so
// this confirms nothing, but it decides a tie.
void fleet_time_note_stored(FleetTime *time, int64_t newest_ns);

// Call it before each use, with the aggregator's own clocks.
void fleet_time_update(FleetTime *time, int64_t uptime_ns, int64_t wall_ns);

// A host's clock reads `time_ns` now. It counts from the next update on.
void fleet_time_add_reading(FleetTime *time, uint64_t boot_id, uint64_t host, int64_t time_ns);

// A machine's clock has read `end_ns`, now or at any time before. Of a sender whose hello has no
// time, nothing else is known.
void fleet_time_add_batch(FleetTime *time, uint64_t boot_id, int64_t end_ns);

// The best estimate of the present.
int64_t fleet_time_now_ns(const FleetTime *time);

// The time by which data expires. It is never later than fleet_time_now_ns().
int64_t fleet_time_confirmed_ns(const FleetTime *time);

// Whether the present rests on nothing but the aggregator's own clock after a gap.
bool fleet_time_is_doubtful(const FleetTime *time);
