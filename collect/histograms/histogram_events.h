// The events that feed one histogram, each opened where it can happen.
#pragma once

#include "collect/events/fields.h"
#include "collect/perf/event_set.h"
#include "model/histogram_spec.h"

// A histogram of a field has only the first. For run queues the first two are wakeups.
enum {
    EVENT_START,
    EVENT_END,
    EVENT_NEW_THREADS = EVENT_END,
    EVENT_CANCEL,
    EVENT_SWITCHES = EVENT_CANCEL,
    HISTOGRAM_EVENTS_MAX,
};

typedef struct {
    EventSet *set;
    OpenEvent *event;
    TracepointField value; // the histogram's field, a system call's number or its result; or none
    TracepointField matched[MATCHED_FIELDS_MAX];
    bool is_block;
    bool is_syscall;
    bool sees_other_tasks; // it is on the whole host, and the target is narrower
} HistogramEvent;

typedef struct {
    HistogramEvent items[HISTOGRAM_EVENTS_MAX];
    size_t count;
} HistogramEvents;

// Appends the spec's events to an array of Event, if this machine has them and their fields.
bool histogram_events_check(const HistogramSpec *spec, GArray *events, GError **error);

// Adds the events to the target's set, or where that would miss some, to the host's. The two may be
// one. Fails unless every event can be sampled.
bool histogram_events_open(HistogramEvents *inputs, const HistogramSpec *spec, EventSet *target_set,
                           EventSet *host_set, GError **error);

// How many values the kernel had no room for since the last call.
uint64_t histogram_events_read_lost(HistogramEvents *inputs, const HistogramSpec *spec);
