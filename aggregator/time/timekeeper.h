// The aggregator's source of the time of day. It gives fleet_time.h the clocks that it needs, keeps
// the result in the state directory, and logs disagreements. Any thread may call it.
#pragma once

#include "store/retention.h"
#include "store/store.h"

typedef struct Timekeeper Timekeeper;

// Reads the file `clock` in the state directory, if there is one. It writes nothing yet.
Timekeeper *timekeeper_new(const char *state, const Retention *retention);
void timekeeper_free(Timekeeper *keeper);

// Keeps that file up to date. Without one, it first asks the store for the time of its newest data,
// and nothing may expire until that has succeeded. It is for one thread, and may wait for the disk.
bool timekeeper_save(Timekeeper *keeper, Store *store, GError **error);

typedef struct {
    int64_t now_ns;
    int64_t confirmed_ns; // by which data expires
    bool is_doubtful;     // a sender whose clock is unknown must not be corrected to it
} TrustedTime;

TrustedTime timekeeper_read(Timekeeper *keeper);

// Counts the clock of the host that has sent a hello. False if the hello has no time.
bool timekeeper_add_hello(Timekeeper *keeper, const char *host, const Pfleet__Hello *hello);

// Counts the time of a checked batch. Refuses one from the future, or that would expire at once.
bool timekeeper_admit_batch(Timekeeper *keeper, const Pfleet__Batch *batch, GError **error);

// The store may find a batch too old only because it was corrected to a wrong time. If it is recent
// by both its host's clock and the aggregator's, this has the agent keep it. `refusal` may be NULL.
void timekeeper_review_refusal(const Pfleet__Batch *batch, GError *refusal);

// What an operator should know about the aggregator's clock, with a hint; NULL if all is well.
char *timekeeper_trouble(Timekeeper *keeper);

// Adds that to the reply's notices.
void timekeeper_add_notice(Timekeeper *keeper, Pfleet__Reply *reply, Arena *arena);
