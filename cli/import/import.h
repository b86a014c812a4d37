// Reads other tools' profiles, and other pfleet databases, into batches. docs/formats.md tells how.
#pragma once

#include "cli/import/stage.h"

typedef struct {
    const char *host;    // NULL for the name that a file gives
    char *const *labels; // "KEY=VALUE", up to a NULL; may be NULL
    const char *event;   // NULL for the name that a file gives
    bool has_start;
    int64_t start_ns;
} ImportOptions;

// One run, over any number of files.
typedef struct {
    ImportOptions options;
    Stage *stage;
    GPtrArray *notices;
    atomic_uint percent; // of the file in hand
    StageSummary total;
    bool has_database;
    Arena *arena;
    GPtrArray *symbols; // the AddSymbols that databases had been given, in the arena

    // Folded weights are multiplied by one power of ten, so that all files' stay in proportion.
    uint64_t scale;
    double unscaled_weight;
} Import;

bool import_start(Import *import, const ImportOptions *options, GError **error);
void import_clear(Import *import);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Import, import_clear)

// Adds a file's data to the stage; "-" is standard input. After a failure the run is of no use.
bool import_file(Import *import, const char *path, GError **error);
