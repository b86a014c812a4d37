// The part of store_delete() that both engines share: which hosts and times a request means, and
// the answer. An engine counts its rows in that range, and removes them if the request is
// confirmed.
#pragma once

#include "store/engine.h"
#include "store/plan.h"

// Each engine ends its notices with this, followed by what else it leaves behind.
#define DELETION_NAMES_NOTICE "names stay until they expire: those of hosts, programs and functions"

struct Deletion {
    const Pfleet__Delete *request;
    int64_t since_ns; // these two are as requested, and apply to captures, which lose no detail
    int64_t until_ns;
    Plan plan; // the continuous data that goes; its range is empty if the request names a capture

    // Only deletion.c uses the rest.
    GStrv allowed;
    GHashTable *hosts;
    Arena *arena;
    Pfleet__Deleted *result;
};

// Sets the plan. Where only coarse windows are left, its range is wider than was asked for.
void deletion_plan(Deletion *deletion, ExpiryCutoffs cutoffs);

// Whether the request names the host, and its key may delete that host's data.
bool deletion_selects(const Deletion *deletion, const char *host);

// Some of a host's data that goes. No batch may be counted twice.
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint64_t batches;
    uint64_t samples;
} DeletedData;

void deletion_count(Deletion *deletion, const char *host, DeletedData data);
void deletion_add_notice(Deletion *deletion, const char *notice);

// Whether the engine should now remove what it has counted.
bool deletion_is_due(const Deletion *deletion);

// A plan for all that is left, in which the engine finds each host's latest window afterwards.
Plan deletion_plan_of_rest(const Deletion *deletion);
