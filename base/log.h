// Messages for people, on stderr.
#pragma once

#include <glib.h>

// Prints "PROGRAM: message". Control characters are escaped, but for the break before a hint.
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

// Prints each of an array of strings.
void log_lines(const GPtrArray *lines);
