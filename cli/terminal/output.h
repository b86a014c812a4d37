// Standard output and output files: the pager, colour, and writes that fail.
#pragma once

#include "cli/text/printer.h"

// Makes a reader that leaves early, like `head`, a quiet end rather than a failure, and gives
// standard output a large buffer. Call it first.
void output_init(void);

// Standard output. On a terminal it has colour and a width, and goes through the pager.
Printer output_open(OutputFormat format);

// Fails if anything was not written. Waits for the pager.
bool output_close(Printer *printer, GError **error);

// Fails if `path`, as given to -o, is the file that a QueryResult names as its `source`.
bool output_check_not_source(const char *path, const char *source, GError **error);

// Fails unless `path`, as given to -o, is - or ends in .svg.
bool output_check_svg(const char *path, GError **error);

// Opens the file of -o, after output_check_not_source().
FILE *output_create(const char *path, const char *source, GError **error);

// Fails if anything written to `file` was lost, unless that is because its reader left.
bool output_flush(FILE *file, const char *name, GError **error);
