// Which hosts count, sample or cannot count each event of the stored data.
#pragma once

#include "model/message.h"

typedef enum {
    SUPPORT_COUNTED,
    SUPPORT_SAMPLED,
    SUPPORT_MISSING,
    SUPPORT_KIND_COUNT,
} SupportKind;

// What JSON and CSV call the hosts of each kind.
extern const char *const support_kind_names[SUPPORT_KIND_COUNT];

// The names belong to the reply.
typedef struct {
    const char *event;
    GPtrArray *hosts[SUPPORT_KIND_COUNT];
} EventSupport;

// The first `top` events that match, or all for 0, as an array of EventSupport sorted by name. The
// reply has counters and profiles, both grouped by host.
GPtrArray *event_support_list(const Pfleet__Reply *reply, const char *glob, uint32_t top);
