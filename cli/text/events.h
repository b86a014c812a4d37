// Lists of events: this machine's, and those in stored data.
#pragma once

#include "cli/text/printer.h"
#include "query/reply/result.h"

// `entries` is an array of CatalogEntry that can all be opened.
void render_catalog(Printer *printer, const GArray *entries);

// The reply has counters and profiles, both by host. Prints the first `top` events that match, or
// all for 0. False, with nothing printed, if there is none.
bool render_stored_events(Printer *printer, const QueryResult *result, const char *glob,
                          uint32_t top);
