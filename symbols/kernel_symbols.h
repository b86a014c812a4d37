// Names for kernel addresses: the kernel's own, modules' and BPF programs'. Not thread-safe.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/batch_builder.h"

typedef struct KernelSymbols KernelSymbols;

// Reads kallsyms and modules in `proc_root` when they are first needed.
KernelSymbols *kernel_symbols_new(const char *proc_root);
void kernel_symbols_free(KernelSymbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelSymbols, kernel_symbols_free)

// Loads the names, or again if modules have come or gone. Call it before a batch's look-ups.
void kernel_symbols_refresh(KernelSymbols *symbols);

// Whether the kernel hides its addresses, and so nothing can be named.
bool kernel_symbols_are_hidden(const KernelSymbols *symbols);

// Records code that the kernel made at run time. The newest at an address wins.
void kernel_symbols_add(KernelSymbols *symbols, uint64_t start, uint32_t size, const char *name);

// The function at an address, valid until the next refresh. `offset` is the address within the
// kernel or module, which does not reveal where it was loaded.
FunctionInfo kernel_symbols_find(const KernelSymbols *symbols, uint64_t address, uint64_t *offset);
