// Dynamic probes. They are made through the kernel's probe PMUs, so each lasts only as long as its
// descriptors, and nothing is left behind after a crash.
#pragma once

#include "collect/events/event.h"

// Whether the text starts with "uprobe:", "uretprobe:", "kprobe:" or "kretprobe:".
bool probe_is_named(const char *text);

// Gives the event its name and kind. Looks at no file.
bool probe_parse(const char *name, Event *event, GError **error);

typedef struct Probe Probe;

// Finds the function, and gives the event its encodings. They point into the result.
Probe *probe_locate(Event *event, GError **error);
void probe_free(Probe *probe);

// Sets an error that explains an errno of perf_event_open. Returns false.
bool probe_explain(const Event *event, int cause, GError **error);
