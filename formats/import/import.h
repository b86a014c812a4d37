// Reads other tools' profiles, and other pfleet databases, into batches. docs/guides/formats.md
// tells how.
#pragma once

#include "formats/import/import_buffer.h"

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
    bool has_overlaps;    // some of a database was left out for that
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

// Where a database goes.
typedef struct {
    // Fills in a verdict for each batch, as store_check_import() gives them.
    bool (*check)(void *context, const Pfleet__ImportCheck *check, Pfleet__Verdict *verdicts,
                  GError **error);
    BatchSink sink;
    void *context;
} Receiver;

// Hands on a database's batches, once, and adds them to the total. Those that overlap what the
// receiver has are left out, and a notice names them.
bool database_deliver(Database *database, Import *import, const Receiver *receiver, GError **error);
