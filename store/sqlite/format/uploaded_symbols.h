// The table `supplied`: runs of the names and lines that were given for builds afterwards.
#pragma once

#include "model/spans.h"
#include "store/sqlite/sql.h"

// Takes the place of the build's runs of the same sort that it overlaps.
void supplied_put(Sql *sql, const char *build_id, const Run *run, ProtobufCBinaryData frame,
                  int64_t day);

// Remembers the runs that it has read, so it must not outlive a change to the table.
typedef struct Supplied Supplied;

Supplied *supplied_new(Sql *sql);
void supplied_free(Supplied *supplied);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Supplied, supplied_free)

// What holds an address, or NULL. `build_id` is a name's id.
const Span *supplied_function(Supplied *supplied, uint32_t build_id, uint64_t address);
const Span *supplied_line(Supplied *supplied, uint32_t build_id, uint64_t address);
