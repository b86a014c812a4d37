// The kernel's tracepoints, from tracefs.
#pragma once

#include "collect/events/event.h"

// Every "system:name" that matches the glob. Fails, with the remedy, if tracefs cannot be read.
GStrv tracepoints_list(const char *glob, GError **error);

// Sets the event's name and encoding from a name that tracepoints_list() gave.
void tracepoint_encode(const char *name, Event *event);

// The text that describes its fields, or NULL.
char *tracepoint_format(const char *name);
