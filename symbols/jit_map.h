// A JIT's perf map: lines of "START SIZE NAME", in hexadecimal, which it keeps appending.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct JitMap JitMap;

JitMap *jit_map_new(void);
void jit_map_free(JitMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JitMap, jit_map_free)

// Reads the whole lines that are new since the last call, or everything if the file was rewritten.
void jit_map_update(JitMap *map, int fd);

// The newest name at an address, or NULL.
const char *jit_map_find(const JitMap *map, uint64_t address);
