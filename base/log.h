// Messages for people, on stderr.
#pragma once

#include <glib.h>

// For daemons. If stderr is the journal, which names the program itself and makes an entry of each
// line, a message and its hint become one line with a priority. Call it before any thread.
void log_adapt_to_journal(void);

// Prints "PROGRAM: message". Control characters are escaped, but for the break before a hint.
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

// As log_line(), for the message that a program ends with.
void log_failure(const char *message);

// Prints each of an array of strings.
void log_lines(const GPtrArray *lines);
