// Logs what peers can cause, at most one line a second, so that they cannot fill the log.
// For the listener's thread.
#pragma once

#include <glib.h>

// As log_line(), but the line is dropped if another was printed within the last second.
void rate_limited_log(const char *format, ...) G_GNUC_PRINTF(1, 2);
