// The table `supplied`: runs of the names and lines that were given for builds afterwards.
#pragma once

#include "model/spans.h"
#include "store/sqlite/sql.h"

// Takes the place of the build's runs of the same sort that it overlaps.
void uploaded_symbols_put(Sql *sql, const char *build_id, const Run *run, ProtobufCBinaryData frame,
                          int64_t day);

// Remembers the runs that it has read, so it must not outlive a change to the table.
typedef struct UploadedSymbols UploadedSymbols;

UploadedSymbols *uploaded_symbols_new(Sql *sql);
void uploaded_symbols_free(UploadedSymbols *uploaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UploadedSymbols, uploaded_symbols_free)

// What holds an address, or NULL. `build_id` is a name's id.
const Span *uploaded_symbols_function(UploadedSymbols *uploaded, uint32_t build_id,
                                      uint64_t address);
const Span *uploaded_symbols_line(UploadedSymbols *uploaded, uint32_t build_id, uint64_t address);
