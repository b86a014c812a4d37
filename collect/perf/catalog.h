// Lists this machine's events, and finds out whether this user can count or sample each.
#pragma once

#include "collect/events/event.h"

typedef enum {
    ABILITY_NONE,   // the machine lacks it
    ABILITY_DENIED, // to this user
    ABILITY_COUNT,
    ABILITY_SAMPLE, // and count
} Ability;

typedef struct {
    char *name;
    const char *kind; // "hardware", "software", "cache", "pmu", "vendor" or "tracepoint"
    Ability ability;
    bool is_user_only;
} CatalogEntry;

// Tries to open one event, given by name.
CatalogEntry catalog_probe(const char *name);

// An array of CatalogEntry: the events whose name or kind matches the glob.
GArray *catalog_list(const char *glob);
