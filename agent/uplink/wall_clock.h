// How far a batch's start is from the aggregator's time.
//
// A wall clock is known here by the moment at which it says that this host booted. That stays put
// as time passes and moves when the clock is set, so a batch can be corrected long after it was
// made, whatever has happened to the clock since.
#pragma once

#include "model/message.h"

typedef struct {
    uint64_t boot_id;
    int64_t booted_ns;
} WallClock;

// This host's, as it is now.
WallClock wall_clock_own(void);
int64_t wall_clock_own_booted_ns(void);

// Whether two clocks that are so far apart are taken to agree.
bool wall_clock_offset_is_tolerated(int64_t offset_ns);

// Notes in a batch that has just ended which clock gave its start. `own` follows from call to call.
void wall_clock_stamp(WallClock *own, Pfleet__Batch *batch);

// Adjusts `server` to the time in an ack that has just come, for a request sent at an uptime.
void wall_clock_learn(WallClock *server, int64_t server_time_ns, int64_t sent_ns);

// Moves a batch to the server's time if it is more than 5 s off, and says whether it did.
bool wall_clock_correct(const WallClock *server, Pfleet__Batch *batch);
