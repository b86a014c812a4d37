// Gathers one file's samples into batches of bounded size, and puts those on the stage.
#pragma once

#include "formats/import/import.h"
#include "model/batch_builder.h"

typedef struct Assembler Assembler;

typedef struct {
    const char *event; // NULL if the file names none
    const char *unit;
    TaskInfo task;
    const FunctionInfo *frames; // the leaf first; there may be none
    size_t depth;
    const char *file; // of the leaf
    uint32_t line;
    uint64_t count;
    uint64_t weight;
    uint64_t lost;
} Sample;

Assembler *assembler_new(Stage *stage, const ImportOptions *options);
void assembler_free(Assembler *assembler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Assembler, assembler_free)

// What the file says of its host, for the reader to fill in. The text must last while it reads.
HostMetadata *assembler_host(Assembler *assembler);

typedef struct {
    int64_t start_ns;
    bool is_timed;  // it will be closed with a duration
    uint64_t scale; // as in stage_add()
} Span;

// Samples go into the window in hand, which at first is a zeroed one.
void assembler_open(Assembler *assembler, Span window);
bool assembler_add(Assembler *assembler, const Sample *sample, GError **error);

// A window that has neither samples nor a duration leaves nothing.
bool assembler_close(Assembler *assembler, int64_t duration_ns, GError **error);
