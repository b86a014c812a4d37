// Source lines and inlined functions, from DWARF through libdw.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct DebugInfo DebugInfo;

// NULL if the file has no usable DWARF. If that is because it would take more than `size_max`
// bytes, sets *is_too_large. `alt_fd` is the dwz file, or -1. Keeps neither descriptor.
DebugInfo *debug_info_open(int fd, int alt_fd, size_t size_max, bool *is_too_large);
void debug_info_close(DebugInfo *info);

// The base name of the source file at an address, or NULL.
const char *debug_info_line(DebugInfo *info, uint64_t address, uint32_t *line);

// Appends the functions that were inlined at an address, outermost first, each with a line feed.
void debug_info_inlined(DebugInfo *info, uint64_t address, GString *names);
