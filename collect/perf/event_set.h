// Events opened on every place of a target. Not thread-safe.
#pragma once

#include "collect/events/probes.h"
#include "collect/perf/open_event.h"
#include "collect/perf/reading.h"
#include "proto/pfleet.pb-c.h"

typedef struct {
    int fd;
    int cpu;
    uint32_t place;
    uint32_t encoding;
    Reading last;
} Descriptor;

// An event as it was really opened.
typedef struct {
    Event event;
    char *name; // with the levels in force
    Pfleet__Status status;
    bool is_sampled;
    bool watches_host; // on behalf of a target that follows tasks; see family.h
    bool is_busy;      // it is not counted because another program holds the PMU
    Probe *probe;      // or NULL
    struct perf_event_attr attr;
    uint64_t tuned_frequency; // see attr_for_event()
    int64_t read_ns;          // when it was last read, or opened; monotonic
    GArray *descriptors;      // of Descriptor; empty unless the status is COUNTED
} OpenEvent;

typedef struct EventSet EventSet;

// Has room for so many counters and sampled events, or fails and names the limit on descriptors.
// The soft limit is raised for as long as the set lasts. The target must outlive the set.
EventSet *event_set_new(const Target *target, size_t counter_count, size_t sampled_count,
                        GError **error);
void event_set_free(EventSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventSet, event_set_free)

// Keeps the events that are added from now on off these CPUs, if they would interrupt them. Only
// for a target that stays on CPUs. The tracking event is opened there, but never read.
void event_set_leave_alone(EventSet *set, const CpuSet *cpus);
bool event_set_leaves_alone(const EventSet *set, int cpu);

// Opens an event, disabled: as a counter if `sampling` is NULL. One that the machine lacks, one
// whose PMU is busy and an optional one are no error, and get a status. The result belongs to the
// set.
OpenEvent *event_set_add(EventSet *set, const Event *spec, const Sampling *sampling,
                         GError **error);

// Opens the event that reports mappings and tasks. On each CPU its first descriptor can own a ring,
// and wakes its reader at `wakeup_bytes`.
OpenEvent *event_set_add_tracking(EventSet *set, uint32_t wakeup_bytes, GError **error);

// Whether an event that found its PMU busy could be opened now.
bool event_set_has_freed_pmu(const EventSet *set);

// Closes an event's descriptors.
void open_event_withdraw(OpenEvent *event);

// A command's events start by themselves, at its exec.
void event_set_enable(EventSet *set);

const Target *event_set_target(const EventSet *set);
const GArray *event_set_places(const EventSet *set);

// What the event has counted since it was last read. `by_place`, unless NULL, gets each place's.
Reading event_set_read(const EventSet *set, OpenEvent *event, Reading *by_place);

// Whether a sampled event's own count is the total of its samples' weights.
bool open_event_counts_weights(const OpenEvent *event);

// The event's status, given a reading of it.
Pfleet__Status open_event_status(const OpenEvent *event, const Reading *reading);

// What had to be given up, for the user.
const GPtrArray *event_set_notices(const EventSet *set);
void event_set_add_notice(EventSet *set, const char *format, ...) G_GNUC_PRINTF(2, 3);
