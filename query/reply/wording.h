// The words in which every view names and describes the parts of a Reply.
#pragma once

#include "model/message.h"

#define UNKNOWN_NAME "[unknown]"

// What cores_of() counts for an event: "cores", or for off-cpu the "threads" that were waiting.
const char *load_name(const char *event);
const char *load_heading(const char *event);

// "47 of 48 (silent since 13:12: web17)". With `counters`, which may be NULL, it also names the
// hosts that cannot count that event.
char *reply_describe_hosts(const Pfleet__Reply *reply, const Pfleet__CounterTable *counters);

// "12M of event 'cpu-clock', 175.4 cores; lost 0; 0.3% of stacks truncated"
char *profile_describe(const Pfleet__Profile *profile);

// The frame's name, or else its binary's in brackets. It is "" for a key whose value is unknown.
char *frame_name(const Pfleet__Frame *frame);

// "k", "j" or "i", as perf marks a function. NULL for plain user code and for what is not code.
const char *kind_letter(Pfleet__Kind kind);

// "ok", "silent" or "retired"
const char *host_status_name(const Pfleet__HostStatus *host);
