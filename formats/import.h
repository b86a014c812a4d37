// Reads other tools' profiles, and other pfleet databases, into batches. docs/guides/formats.md
// describes the formats.
//
// To add a format, put its reader in a folder of its own and add a row to the table in import.c.
// formats/reader/ has what the readers share.
#pragma once

#include "formats/database/read.h"
#include "formats/reader/import_run.h"

bool import_start(ImportRun *import, const ImportOptions *options, GError **error);
void import_clear(ImportRun *import);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImportRun, import_clear)

// Recognizes the file's format by its content, and adds it to the run's buffer or its databases.
// "-" is standard input. The path must outlive the run, which is of no use after a failure.
bool import_read(ImportRun *import, const char *path, GError **error);
