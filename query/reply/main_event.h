// Chooses the event that a view shows when it has room for only one.
#pragma once

#include "model/message.h"

// Whether the event measures time on a CPU: a clock, cycles, or pprof's `cpu`, with any modifiers.
bool event_is_cpu_time(const char *name);

// Whether a view of one event should show this one rather than others that have more samples. It
// should if the event is CPU time and the query names no events.
bool main_event_is_preferred(const Pfleet__Query *query, const char *name);

// The index of the reply's first profile that is preferred, or else 0. Profiles come with the most
// sampled first.
size_t main_event_index(const Pfleet__Reply *reply, const Pfleet__Query *query);
