// Separates the interrupt work of an idle CPU from true idling. Not thread-safe.
//
// Softirqs run in whichever task they interrupt, and on a network or storage server that is often
// the idle task. The kernel's exclude_idle would drop them with the idling, so a clock samples the
// idle task too, and its samples are judged here by their kernel stacks.
#pragma once

#include "collect/perf/record.h"
#include "collect/target/target.h"

typedef struct IdleFilter IdleFilter;

// Makes a clock's otherwise complete `attr` sample the idle task, if the target includes it.
void idle_include(struct perf_event_attr *attr, const Target *target);

// Whether the event has kernel stacks only because idle_include() asked for them.
bool idle_added_stacks(const struct perf_event_attr *attr);

// Works whether or not the file shows addresses.
IdleFilter *idle_filter_new(const char *kallsyms_path);
void idle_filter_free(IdleFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IdleFilter, idle_filter_free)

// Takes every sample of the idle task. True if it was serving an interrupt, and not idling.
bool idle_filter_keeps(IdleFilter *filter, const SampleRecord *sample);
