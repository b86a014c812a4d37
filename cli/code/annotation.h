// One function's instructions and source lines, with the samples that fell on each.
#pragma once

#include "cli/code/binary.h"

typedef struct {
    uint64_t samples;
    Sum weight;
} Heat;

// Samples at an address, as a store has it.
typedef struct {
    uint64_t address;
    const char *srcline; // "FILE:LINE" or ""; it serves if the binaries have no lines
    Heat heat;
} Hit;

typedef struct {
    const char *srcline; // "FILE:LINE", with the base name
    const char *path;    // these two are NULL if unknown
    const char *text;
    Heat heat;
} SourceLine;

typedef struct {
    uint64_t address; // in the file
    const char *text;
    const SourceLine *line; // NULL if unknown
    Heat heat;
    bool starts_part; // as the first does, and a function's cold part or an overload
} Instruction;

typedef struct {
    Heat heat;
    GArray *instructions; // by address
    GPtrArray *lines;     // those that have samples, the hottest first
} Annotation;

// Both binaries are loaded, of one build, and may be the same. `hits` is an array of Hit, which
// this sorts. Source files are looked for first under `source_root`, which may be NULL.
// Text lives in the arena.
bool annotation_make(Annotation *annotation, const Binary *code, const Binary *debug, GArray *hits,
                     const char *source_root, Arena *arena, GError **error);
void annotation_clear(Annotation *annotation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Annotation, annotation_clear)

static inline void heat_add(Heat *sum, Heat more)
{
    sum->samples += more.samples;
    sum->weight += more.weight;
}
