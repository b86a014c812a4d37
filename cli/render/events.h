// Lists of events: this machine's, and those in stored data.
#pragma once

#include "cli/render/answer.h"

// `entries` is an array of CatalogEntry that can all be opened.
void render_catalog(Canvas *canvas, const GArray *entries);

// The reply has counters and profiles, both by host.
void render_stored_events(Canvas *canvas, const Answer *answer, const char *glob);
