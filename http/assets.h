// The files of http/static, built into the program.
#pragma once

#include <stdint.h>
#include <stdio.h>

typedef struct {
    const char *name;
    const char *bytes; // followed by a NUL, which `size` leaves out
    size_t size;
} Asset;

// NULL if there is no such file.
const Asset *asset_find(const char *name);

// Writes a JavaScript module and all that it imports as one module, for a page without a server.
void asset_write_bundle(FILE *file, const char *module_name);

// The colour, as 0xRRGGBB, that a style sheet first gives to a custom property such as
// "--flame-user". The sheets declare the light theme first. The property must exist.
uint32_t asset_css_colour(const char *sheet_name, const char *property);
