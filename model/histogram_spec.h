// The SPEC of --hist, as text. Whether its events and fields exist is for each host to say.
//
//     EVENT field=F
//     START -> END [on=F[=G],...]
//     block-latency, runqueue-latency or syscall-latency
#pragma once

#include <glib.h>
#include <stdbool.h>

#define SYSCALL_LATENCY "syscall-latency"

enum {
    MATCHED_FIELDS_MAX = 4,
    HISTOGRAM_SPEC_MAX = 1024, // bytes
};

typedef enum {
    HISTOGRAM_FIELD,
    HISTOGRAM_PAIR,
    HISTOGRAM_SYSCALLS, // a pair, kept by system call and error
    HISTOGRAM_RUNQUEUE, // from a wakeup or a preemption until the thread runs
} HistogramKind;

typedef struct {
    HistogramKind kind;
    char *name;      // as it is stored: a preset's, or the SPEC evenly spaced
    char *events[4]; // up to NULL: the first, a pair's end, and one that takes a start back
    char *field;
    char *matched[2][MATCHED_FIELDS_MAX]; // of the start and of the end
    size_t matched_count;                 // with none, a pair is on one thread
} HistogramSpec;

// Fails with ERROR_USAGE.
HistogramSpec *histogram_spec_parse(const char *text, GError **error);
void histogram_spec_free(HistogramSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HistogramSpec, histogram_spec_free)
