// The files of http/static, built into the program.
#pragma once

#include <stddef.h>

typedef struct {
    const char *name;
    const char *bytes; // followed by a NUL, which `size` leaves out
    size_t size;
} Asset;

// NULL if there is no such file.
const Asset *asset_find(const char *name);
