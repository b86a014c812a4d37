// The table `supplied`, which has the runs of names and lines that were uploaded for builds.
#pragma once

#include "store/sqlite/sql.h"
#include "store/uploaded_symbols.h"

// Stores a run, and deletes those that it replaces. `frame` is the same run, packed.
void uploaded_symbols_put(Sql *sql, const char *build_id, const Run *run, ProtobufCBinaryData frame,
                          int64_t day);

UploadedSymbols *uploaded_symbols_new(Sql *sql);
