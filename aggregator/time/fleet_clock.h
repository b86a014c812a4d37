// The aggregator's source of the time of day. It gives fleet_time.h the clocks that it needs, keeps
// the result in the state directory, and logs disagreements. Any thread may call it.
#pragma once

#include "store/retention.h"
#include "store/store.h"

typedef struct FleetClock FleetClock;

// Reads the file `clock` in the state directory, if there is one. It writes nothing yet.
FleetClock *fleet_clock_new(const char *state, const Retention *retention);
void fleet_clock_free(FleetClock *clock);

// Keeps that file up to date. Without one, it first asks the store for the time of its newest data,
// and nothing may expire until that has succeeded. It is for one thread, and may wait for the disk.
bool fleet_clock_save(FleetClock *clock, Store *store, GError **error);

typedef struct {
    int64_t now_ns;
    int64_t confirmed_ns; // the time that expiry goes by
    bool is_doubtful;     // a sender whose clock is unknown must not be corrected to it
} TrustedTime;

TrustedTime fleet_clock_read(FleetClock *clock);

// Takes the time in a hello as a reading of its host's clock. False if the hello has no time.
bool fleet_clock_add_hello(FleetClock *clock, const char *host, const Pfleet__Hello *hello);

// Takes the time of a checked batch as evidence too. Refuses a batch that is from the future, or
// that would expire at once.
bool fleet_clock_admit_batch(FleetClock *clock, const Pfleet__Batch *batch, GError **error);

// The store may find a batch too old only because it was corrected to a wrong time. If it is recent
// by both its host's clock and the aggregator's, this changes the refusal so that the agent keeps
// the batch. `refusal` may be NULL.
void fleet_clock_review_refusal(const Pfleet__Batch *batch, GError *refusal);

// What an operator should know about the aggregator's clock, with a hint; NULL if all is well.
char *fleet_clock_problem(FleetClock *clock);

// Adds that to the reply's notices.
void fleet_clock_add_notice(FleetClock *clock, Pfleet__Reply *reply, Arena *arena);
