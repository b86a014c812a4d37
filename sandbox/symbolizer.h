// Finds the functions and lines at addresses in user code. It asks the helper process once for each
// address, and caches the answer. Not thread-safe.
#pragma once

#include "sandbox/protocol.h"

typedef struct Symbolizer Symbolizer;

typedef struct {
    size_t dwarf_size_max; // a binary with more gets functions only
    int64_t timeout_ns;    // for one binary; a batch gets a few times this
} SymbolLimits;

Symbolizer *symbolizer_new(SymbolLimits limits);
void symbolizer_free(Symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)

// Starts a batch's time budget, and forgets everything if too much is remembered.
void symbolizer_begin_batch(Symbolizer *symbolizer);

// Finds the names of those addresses that are new. Returns a notice if names or lines are missing,
// and otherwise NULL.
char *symbolizer_prepare(Symbolizer *symbolizer, const CodeFile *file, const GArray *addresses);

// Fills in what is known of an address. The text lasts until the next batch begins.
void symbolizer_find(const Symbolizer *symbolizer, const CodeFile *file, uint64_t address,
                     AddressFrames *frames);
