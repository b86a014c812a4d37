// The events that feed one histogram, each opened where it can happen.
#pragma once

#include "collect/events/fields.h"
#include "collect/perf/event_set.h"
#include "model/histogram_spec.h"

// A histogram of a field has only the first. For run queues the first two are wakeups.
enum {
    TAP_START,
    TAP_END,
    TAP_NEW_THREADS = TAP_END,
    TAP_WITHDRAWAL,
    TAP_SWITCHES = TAP_WITHDRAWAL,
    TAPS_MAX,
};

typedef struct {
    EventSet *set;
    OpenEvent *event;
    Field value; // the histogram's field, a system call's number or its result; or none
    Field matched[MATCHED_FIELDS_MAX];
    bool is_block;
    bool is_syscall;
    bool sees_strangers; // it is on the whole host, and the target is narrower
} Tap;

typedef struct {
    Tap items[TAPS_MAX];
    size_t count;
} Taps;

// Appends the spec's events to an array of Event, if this machine has them and their fields.
bool taps_check(const HistogramSpec *spec, GArray *events, GError **error);

// Adds the events to the target's set, or where that would miss some, to the host's. The two may be
// one. Fails unless every event can be sampled.
bool taps_open(Taps *taps, const HistogramSpec *spec, EventSet *target_set, EventSet *host_set,
               GError **error);

// How many values the kernel had no room for since the last call.
uint64_t taps_read_lost(Taps *taps, const HistogramSpec *spec);
