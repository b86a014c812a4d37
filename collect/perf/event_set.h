// The events that are open on one target, with notices about those that the machine could not give
// as they were asked for. Not thread-safe.
#pragma once

#include "collect/perf/event_descriptors.h"

typedef struct EventSet EventSet;

// Fails if so many counters and sampled events would need more descriptors than the hard limit.
// The soft limit is raised for as long as the set lasts. The target must outlive the set.
EventSet *event_set_new(const Target *target, size_t counter_count, size_t sampled_count,
                        GError **error);
void event_set_free(EventSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventSet, event_set_free)

// Keeps the events that are added from now on off these CPUs, if they would interrupt them. Only
// for a target that stays on CPUs. The tracking event is opened there, but never read.
void event_set_avoid_cpus(EventSet *set, const CpuSet *cpus);
bool event_set_avoids_cpu(const EventSet *set, int cpu);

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

// Starts the events. A command's are left to start by themselves, at its exec.
void event_set_enable(EventSet *set);

const Target *event_set_target(const EventSet *set);
const GArray *event_set_places(const EventSet *set);

// See event_descriptors_read().
EventReading event_set_read(const EventSet *set, OpenEvent *event, EventReading *by_place);

// Messages for the user. One that is there already is not added again.
const GPtrArray *event_set_notices(const EventSet *set);
void event_set_add_notice(EventSet *set, const char *format, ...) G_GNUC_PRINTF(2, 3);
