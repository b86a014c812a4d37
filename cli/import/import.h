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

typedef struct Database Database;

// One run, over any number of files.
typedef struct {
    ImportOptions options;
    Stage *stage;
    GPtrArray *notices;
    atomic_uint percent; // of the file in hand
    Extent total;
    GPtrArray *databases; // which are not staged
    Arena *arena;
    GPtrArray *symbols; // the AddSymbols that databases had been given, in the arena

    // Folded weights are multiplied by one power of ten, so that all files' stay in proportion.
    uint64_t scale;
    double unscaled_weight;
} Import;

bool import_start(Import *import, const ImportOptions *options, GError **error);
void import_clear(Import *import);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Import, import_clear)

// Adds a file to the stage or the databases; "-" is standard input. The path must outlive the run,
// which is of no use after a failure.
bool import_file(Import *import, const char *path, GError **error);

// Hands on a database's batches, once, and adds them to the total. Each run gives them the same
// ids.
bool database_deliver(Database *database, Import *import, BatchSink sink, void *context,
                      GError **error);
