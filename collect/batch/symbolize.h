// Turns a window's addresses into a Batch's functions. Not thread-safe.
#pragma once

#include "collect/batch/sample_window.h"
#include "sandbox/symbolizer.h"

typedef struct Naming Naming;

Naming *naming_new(SymbolLimits limits);
void naming_free(Naming *naming);

// Adds all of the window to the builder.
void naming_fill_batch(Naming *naming, const SampleWindow *window, BatchBuilder *builder);
