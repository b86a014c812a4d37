// Compares this host's wall clock with the aggregator's, and corrects the start of a batch.
//
// A wall clock is represented by the time at which, according to it, this host booted: the wall
// time minus the uptime. That value is constant as time passes, and changes only when the clock is
// set. A batch can therefore be corrected long after it was made, whatever has happened to the
// clock since.
#pragma once

#include "model/message.h"

typedef struct {
    uint64_t boot_id;
    int64_t booted_ns;
} WallClock;

// This host's clock, as it is now.
WallClock wall_clock_own(void);
int64_t wall_clock_own_booted_ns(void);

// Whether two clocks that are so far apart are taken to agree.
bool wall_clock_offset_is_tolerated(int64_t offset_ns);

// Records in a batch that has just ended which clock gave its start. Pass the same `own` each time;
// it is updated when the clock has been set.
void wall_clock_stamp(WallClock *own, Pfleet__Batch *batch);

// Adjusts `server` to the time in an ack that has just arrived. `sent_ns` is the uptime when its
// request was sent.
void wall_clock_learn(WallClock *server, int64_t server_time_ns, int64_t sent_ns);

// Moves a batch to the server's time if it is more than 5 s off, and says whether it did.
bool wall_clock_correct(const WallClock *server, Pfleet__Batch *batch);
