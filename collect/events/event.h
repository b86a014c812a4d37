// An event as the user asked for it, and the parser of perf's event syntax.
#pragma once

#include <glib.h>

#include "collect/events/fields.h"
#include "collect/target/cpus.h"
#include "model/event_name.h"

enum {
    EVENT_NAME_SIZE = 1024,
    FILTER_SIZE = 512,
    FIELD_NAME_SIZE = 64,
    ENCODINGS_MAX = 256, // a large server has a PMU for each slice of its last-level cache
    PRECISION_BEST = 4,  // the modifier P
};

// How one PMU knows an event. A hybrid CPU has a PMU for each kind of core, and a memory controller
// has one for each channel.
typedef struct {
    uint32_t type;
    uint64_t config[3];
    const char *cpus; // an interned list of those on which it can be opened; NULL for all
    double scale;     // what one count is in the event's unit; 0 if the PMU gives no scale
} EventEncoding;

// The unit that a PMU gives an event. Counts are whole numbers, so they may be kept in a smaller
// one. The text is interned.
typedef struct {
    const char *kept;  // "bytes"; NULL for a plain count
    const char *shown; // "MiB"
    double kept_per_shown;
} PmuUnit;

typedef enum {
    PROBE_NONE,
    PROBE_USER,
    PROBE_USER_RETURN,
    PROBE_KERNEL,
    PROBE_KERNEL_RETURN,
} ProbeKind;

// A tracepoint's field that a term names.
typedef struct {
    char name[FIELD_NAME_SIZE]; // "" without the term
    TracepointField field;
} FieldTerm;

typedef struct {
    char name[EVENT_NAME_SIZE]; // canonical, without terms of pfleet's or modifiers
    EventEncoding encodings[ENCODINGS_MAX];
    size_t encoding_count; // 0 if this machine lacks the PMU
    PmuUnit unit;
    unsigned levels; // 0 if no modifier chose any
    unsigned precision;
    uint64_t period; // this event's own rate, if either is not 0
    uint64_t frequency;
    bool without_stacks;
    bool wants_switches; // it also reports when its threads get and leave a CPU
    bool wants_raw;      // samples carry the tracepoint's fields; see fields.h
    bool wants_abi;      // samples tell whether their program is a 32-bit one
    bool follows;        // is in the group of the event before it
    bool starts_list;    // is the first of one -e
    bool is_uncore;      // it counts for a part of the machine, such as a socket, and not for a CPU
    bool is_optional;    // nobody asked for it, so a failure to open it is no error
    ProbeKind probe;     // a probe has no encodings until it is opened
    FieldTerm weight;    // what a sample weighs, in place of 1
    FieldTerm leaf;      // a kernel address that a sample is charged to, in place of its stack
    char filter[FILTER_SIZE];
} Event;

// What `-e kmem` stands for. Before Linux 6.1 each tracepoint has a twin that ends in "_node".
#define KMEM_LEAF ",leaf=call_site"
#define KMEM_REQUESTED "/weight=bytes_req" KMEM_LEAF
#define KMEM_ALLOCATED "/weight=bytes_alloc" KMEM_LEAF
#define KMEM_BOTH(tracepoints) tracepoints KMEM_REQUESTED "/," tracepoints KMEM_ALLOCATED "/"
#define KMEM_EVENTS KMEM_BOTH("kmem:kmalloc*") "," KMEM_BOTH("kmem:kmem_cache_alloc*")

// An array of Event.
GArray *events_new(void);

// Appends the events of a list such as "cycles:u,{r11,msr/tsc/},sched:*". `pmu_root` stands in for
// /sys/bus/event_source/devices unless it is NULL. An ERROR_USAGE quotes the wrong part.
bool events_parse(GArray *events, const char *list, const char *pmu_root, GError **error);

// As perf's --filter: narrows the tracepoints of the last list that was appended.
bool events_filter(GArray *events, const char *expression, GError **error);

// The names under which a list's events are stored, for selecting them. What this machine cannot
// parse, such as a glob or another host's event, stays as it was typed.
GStrv events_stored_names(const char *list);

// The name with all that changes what is measured: "cycles:u", "msr/tsc/k",
// "kmem:kmalloc/weight=bytes_req,filter=node == 0/".
char *event_full_name(const Event *event);

// The unit of the event's counts and of its samples' weights: "ns", "count", "bytes", a field's
// name or a PMU's unit. The text is never freed.
const char *event_unit(const Event *event);

// The unit that they would have if samples were weighted by this field.
const char *event_field_unit(const Event *event, const char *field);

bool event_is_clock(const Event *event);

bool event_is_tracepoint(const Event *event);
bool event_is_user_probe(const Event *event);

// Counted by the kernel as it happens, not by a PMU, and so never multiplexed.
bool event_is_software(const Event *event);

// Happens only in the kernel, so that in user space it would read a false 0.
bool event_is_kernel_only(const Event *event);

// A tracepoint or a probe, which shows more of a host than sampling does.
bool event_needs_tracing(const Event *event);

// Whether an array of Event holds a probe.
bool events_have_probe(const GArray *events);

bool event_is(const Event *event, const char *name);
