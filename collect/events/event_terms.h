// The terms between an event's slashes that are pfleet's own, and not a PMU's.
#pragma once

#include "collect/events/event.h"

// The length of the text up to the first of `stops` that is not inside quotes or braces.
size_t event_terms_span(const char *text, const char *stops);

// Applies the terms that any event takes, and collects the others, which a PMU must know.
bool event_terms_apply(const char *terms, Event *event, GStrvBuilder *others, GError **error);

// Once the event has its name, finds the fields that its terms name.
bool event_terms_find_fields(Event *event, GError **error);
