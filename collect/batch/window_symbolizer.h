// Fills a Batch from a window, turning its addresses into functions, inlined frames and lines. Not
// thread-safe.
#pragma once

#include "collect/batch/sample_window.h"
#include "sandbox/symbolizer.h"

typedef struct WindowSymbolizer WindowSymbolizer;

WindowSymbolizer *window_symbolizer_new(SymbolLimits limits);
void window_symbolizer_free(WindowSymbolizer *symbolizer);

// Adds all of the window to the builder.
void window_symbolizer_fill_batch(WindowSymbolizer *symbolizer, const SampleWindow *window,
                                  BatchBuilder *builder);
