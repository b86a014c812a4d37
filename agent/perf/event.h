// An event as the user asked for it, and the one parser of perf's event syntax.
#pragma once

#include <glib.h>

#include "agent/perf/cpus.h"

enum {
    LEVEL_USER = 1,
    LEVEL_KERNEL = 2,
    LEVEL_HYPERVISOR = 4,
    LEVELS_ALL = 7,
};

enum {
    EVENT_NAME_SIZE = 256,
    ENCODINGS_MAX = 4,
    PRECISION_BEST = 4, // the modifier P
};

// How one PMU knows an event. A hybrid CPU has a PMU for each kind of core.
typedef struct {
    uint32_t type;
    uint64_t config[3];
    CpuSet cpus; // where the PMU exists; empty for everywhere
} Encoding;

typedef struct {
    char name[EVENT_NAME_SIZE]; // canonical, without modifiers
    Encoding encodings[ENCODINGS_MAX];
    size_t encoding_count; // 0 if this machine lacks the PMU
    unsigned levels;       // 0 if no modifier chose any
    unsigned precision;
    uint64_t period; // this event's own rate, if either is not 0
    uint64_t frequency;
    bool without_stacks;
    bool wants_switches; // it also reports when its threads get and leave a CPU
    bool wants_raw;      // samples carry the tracepoint's fields; see fields.h
    bool follows;        // is in the group of the event before it
} Event;

// An array of Event.
GArray *events_new(void);

// Appends the events of a list such as "cycles:u,{r11,msr/tsc/},sched:*". `pmu_root` stands in for
// /sys/bus/event_source/devices unless it is NULL. An ERROR_USAGE quotes the wrong part.
bool events_parse(GArray *events, const char *list, const char *pmu_root, GError **error);

// The names under which a list's events are stored, for selecting them. What this machine cannot
// parse, such as a glob or another host's event, stays as it was typed.
GStrv events_stored_names(const char *list);

// The name with the levels that are in force: "cycles:u", "msr/tsc/k".
char *event_full_name(const Event *event);

// "ns" or "count".
const char *event_unit(const Event *event);

bool event_is_clock(const Event *event);

// Counted by the kernel as it happens, not by a PMU, and so never multiplexed.
bool event_is_software(const Event *event);

// Happens only in the kernel, so that in user space it would read a false 0.
bool event_is_kernel_only(const Event *event);

// A tracepoint or a probe, which shows more of a host than sampling does.
bool event_needs_tracing(const Event *event);

bool event_is(const Event *event, const char *name);
