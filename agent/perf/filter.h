// Keeps from a tracepoint's or a probe's samples those that were not asked for.
#pragma once

#include "agent/perf/event_set.h"
#include "agent/perf/record.h"

// Hands the kernel the event's filter. The error for one that it rejects lists the fields.
bool filter_install(const OpenEvent *event, const Target *target, GError **error);

// The threads of a target, followed through its tracking records, for an event that has to watch
// the whole host on its behalf.
typedef struct Family Family;

Family *family_new(const Target *target, const GArray *places);
void family_free(Family *family);
void family_follow(Family *family, const Record *record);
bool family_has(const Family *family, uint32_t tid);
