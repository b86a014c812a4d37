// Finds a function in a binary, for a probe. The helper process does the parsing.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    FUNCTION_COPIES_MAX = 4
};

typedef struct {
    int fd;                                // the binary, which the caller closes
    uint64_t offsets[FUNCTION_COPIES_MAX]; // in the file; overloads and statics share a name
    size_t count;
    bool is_go;
} FunctionSites;

// `function` is a name as reports show it, a mangled one, or where it starts: "0xADDRESS" or
// "dso+0xADDRESS".
bool function_lookup(const char *path, const char *function, FunctionSites *sites, GError **error);
