// The events that feed one histogram. Each is opened on the target, or on the whole host if it can
// happen outside the target.
#pragma once

#include "collect/events/fields.h"
#include "collect/perf/event_set.h"
#include "model/histogram_spec.h"

// The indexes of a histogram's events. A histogram of a field has only a start. A latency also has
// an end, and perhaps an event that cancels a start. For run queues the three are wakeups, wakeups
// of new threads, and context switches.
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
