// One function's instructions and source lines, with the samples that fell on each.
#pragma once

#include "cli/code/binary.h"

typedef struct {
    uint64_t samples;
    Sum weight;
} SampleSum;

// The samples at one address, which is given as a store has it.
typedef struct {
    uint64_t address;
    const char *srcline; // "FILE:LINE" or ""; used if the binaries have no lines
    SampleSum total;
} AddressSamples;

typedef struct {
    const char *srcline; // "FILE:LINE", with the base name
    const char *path;    // these two are NULL if unknown
    const char *text;
    SampleSum total;
} SourceLine;

typedef struct {
    uint64_t address; // in the file
    const char *text;
    const SourceLine *line; // NULL if unknown
    SampleSum total;
    bool starts_range; // it is the first of the function, of its cold part or of an overload
} Instruction;

typedef struct {
    SampleSum total;
    GArray *instructions; // by address
    GPtrArray *lines;     // those that have samples, the hottest first
} Annotation;

// Both binaries are loaded, of one build, and may be the same. `hits` is an array of
// AddressSamples, which this sorts. Source files are looked for first under `source_root`, which
// may be NULL. Text lives in the arena.
bool annotation_make(Annotation *annotation, const LocalBinary *code, const LocalBinary *debug,
                     GArray *hits, const char *source_root, Arena *arena, GError **error);
void annotation_clear(Annotation *annotation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Annotation, annotation_clear)

static inline void sample_sum_add(SampleSum *sum, SampleSum more)
{
    sum->samples += more.samples;
    sum->weight += more.weight;
}
