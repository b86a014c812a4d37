// Collects one file's samples into batches of bounded size, and puts those in the import's buffer.
#pragma once

#include "formats/reader/import_run.h"
#include "model/batch_builder.h"

typedef struct Batcher Batcher;

typedef struct {
    FunctionInfo function;

    // Where the function called the next frame or, in the leaf, where it was interrupted.
    const char *file; // a base name
    uint32_t line;    // 0 if unknown
    uint64_t address; // in the binary; only if the function has no name
} ImportFrame;

typedef struct {
    const char *name; // NULL if the file names none
    const char *unit;
    bool is_gauge;
} ImportEvent;

typedef struct {
    ImportEvent event;
    TaskInfo task;
    const ImportFrame *frames; // the leaf first; there may be none
    size_t depth;
    uint64_t count;
    uint64_t weight;
    uint64_t lost;
} ImportSample;

Batcher *batcher_new(ImportBuffer *buffer, const ImportOptions *options);
void batcher_free(Batcher *batcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batcher, batcher_free)

// What the file says of its host, for the reader to fill in. The text must last while it reads.
HostMetadata *batcher_host(Batcher *batcher);

// A span of time whose samples go into one batch, or into several if they are too many.
typedef struct {
    int64_t start_ns;
    bool is_timed;  // it will be closed with a duration
    uint64_t scale; // as in import_buffer_add()
} BatchWindow;

// Samples go into the window that was opened last. At first that is a zeroed one.
void batcher_open(Batcher *batcher, BatchWindow window);
bool batcher_add(Batcher *batcher, const ImportSample *sample, GError **error);

// Notes that the file's gauges cover the task's service, even if they have no samples of it.
void batcher_note_measured(Batcher *batcher, const TaskInfo *task);

// Counts the window as one measurement of a gauge, for each service that was noted.
void batcher_count_measurement(Batcher *batcher, const ImportEvent *gauge);

// A window that has neither samples nor a duration makes no batch.
bool batcher_close(Batcher *batcher, int64_t duration_ns, GError **error);
