// Reads folded stacks: "root;…;leaf WEIGHT" on each line.
#pragma once

#include "formats/reader/import_file.h"

FormatReader folded_read;

// Whether the line is some text followed by a weight.
bool folded_is_line(const char *line);
