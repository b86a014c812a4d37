// Finds names and lines among the symbols that were uploaded for a build after it was sampled.
// A store keeps them as they were sent, in runs of up to RUN_SPANS_MAX functions or lines.
#pragma once

#include "base/cursor.h"
#include "model/spans.h"

// Remembers the runs that it has read, so it must not outlive a change to them.
typedef struct UploadedSymbols UploadedSymbols;

// A run as an engine lists it. Few runs are ever searched, so an engine that can fetch one cheaply
// gives only its id.
typedef struct {
    uint64_t start;
    uint64_t end;
    int64_t id;
    Cursor frame;   // the packed run, or nothing
    const Run *run; // NULL until it is needed
} StoredRun;

typedef struct {
    // Calls uploaded_symbols_add() for the build's runs of lines, or of functions, the oldest
    // first.
    void (*list)(void *context, uint64_t build, bool of_lines, UploadedSymbols *uploaded);

    // Unpacks a run into the arena. Returns NULL after a failure, which the engine keeps.
    const Run *(*unpack)(void *context, const StoredRun *stored, Arena *arena);
    void *context;
} RunSource;

UploadedSymbols *uploaded_symbols_from(RunSource source);
void uploaded_symbols_free(UploadedSymbols *uploaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UploadedSymbols, uploaded_symbols_free)

// The run replaces all the earlier ones that it overlaps. Its frame is copied.
void uploaded_symbols_add(UploadedSymbols *uploaded, StoredRun stored);

// The function or the line that holds an address, or NULL. `build` is the id of the build id's
// text.
const Span *uploaded_symbols_function(UploadedSymbols *uploaded, uint64_t build, uint64_t address);
const Span *uploaded_symbols_line(UploadedSymbols *uploaded, uint64_t build, uint64_t address);
