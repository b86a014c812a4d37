// Imports another pfleet database. It may be far larger than $TMPDIR, so it is not buffered:
// database_read() only checks it, and database_deliver() later streams its batches.
#pragma once

#include "formats/reader/import_file.h"

typedef struct ImportedDatabase ImportedDatabase;

FormatRecognizer database_recognize;

// Adds an ImportedDatabase to the run.
FormatReader database_read;
void database_free(ImportedDatabase *database);

// Where a database's batches go.
typedef struct {
    // Fills in a verdict for each batch, as store_check_import() gives them.
    bool (*check)(void *context, const Pfleet__ImportCheck *check, Pfleet__Verdict *verdicts,
                  GError **error);
    BatchSink sink;
    void *context;
} ImportReceiver;

// Sends the database's batches to the receiver, and adds them to the run's total. Those that
// overlap what the receiver has are left out, and a notice names them. Call it only once.
bool database_deliver(ImportedDatabase *database, ImportRun *import, const ImportReceiver *receiver,
                      GError **error);
