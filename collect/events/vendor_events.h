// The names that CPU vendors give to events, from libpfm4.
#pragma once

#include "collect/events/event.h"

// Sets the event's name and encoding, if this CPU has an event such as "l2_rqsts.miss".
bool vendor_event_find(const char *name, Event *event);

// This CPU's events, in lower case.
GStrv vendor_event_names(void);
