// The hardware, software and cache events that the kernel defines for every machine.
#pragma once

#include "collect/events/event.h"

// Sets the event's canonical name and its one encoding, if `name` is a generic event or an alias.
bool generic_event_find(const char *name, Event *event);

// Every canonical name.
GStrv generic_event_names(void);
