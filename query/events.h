// Which stored events a query's event names stand for, and what to say of those that it lacks.
#pragma once

#include "query/reply_builder.h"

// A quotient of two counters that were opened with the same modifiers.
typedef struct {
    const char *name;
    const char *dividend;
    const char *divisors[2]; // an event, and perf's other name for it
    double scale;
} Ratio;

// The ratio that a name such as "ipc" or "ipc:u" stands for, or NULL.
const Ratio *events_ratio(const char *name);

// Where the modifiers of "cpu-clock:u" or "msr/tsc/u" start; the end of a name without any.
const char *events_modifiers(const char *name);

// Whether the glob matches the name, with or without its modifiers.
bool events_match(const char *glob, const char *name);

// Fails with ERROR_USAGE if the query names an event that the store has never seen.
bool events_check_known(ReplyBuilder *builder, GError **error);

// Whether the glob matches an event that the query's view can show. Histograms have a view of
// their own, and are hidden from the others.
bool events_select(const ReplyBuilder *builder, const char *glob, const char *name);

// The names of the histograms in the range that the glob matches.
GPtrArray *events_histograms(const ReplyBuilder *builder, const char *glob);

// The EventCoverage of each event in the range that the glob selects, the most sampled first.
GPtrArray *events_matching(const ReplyBuilder *builder, const char *glob);

// The names of the hosts that cannot count the event, or its divisor, which may be NULL.
GPtrArray *events_unsupported_hosts(ReplyBuilder *builder, const EventCoverage *event,
                                    const EventCoverage *divisor, GError **error);

// Whether the event was asked of some hosts as a counter, and none of them has it.
bool events_unsupported_everywhere(ReplyBuilder *builder, const EventCoverage *event);

// Says why the glob matches no sampled event, and is false.
bool events_fail_unsampled(ReplyBuilder *builder, const char *glob, GError **error);

// Whether a glob has led to something that the view can show. If not, it says why.
typedef bool (*EventChooser)(ReplyBuilder *builder, const char *glob, void *context,
                             GError **error);

// Tries each of the query's events. Their failures are notices, unless all fail.
bool events_choose(ReplyBuilder *builder, EventChooser choose, void *context, GError **error);
