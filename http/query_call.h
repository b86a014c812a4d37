// A request for data, as its handler sees it. Handlers run in a worker process, never in the
// server.
#pragma once

#include <stdio.h>

#include "base/options.h"
#include "client/source.h"

// Opens the source that the server was started on.
typedef Source *SourceOpener(void *context, GError **error);

typedef struct {
    const GArray *parameters; // of HttpParameter
    Arena *arena;             // lasts as long as the call
    FILE *body;
    SourceOpener *open_source;
    void *opener_context;
} QueryCall;

// Turns the parameters into queries, and writes the body of the response from their replies. A
// handler that fails must not have written anything.
typedef bool QueryHandler(const QueryCall *call, GError **error);

// Applies each parameter to the flag of that name, as the command line would. `groups` ends with a
// zeroed one. Fails with ERROR_USAGE, also for a name that no group has.
bool query_call_apply_parameters(const QueryCall *call, const OptionGroup *groups, GError **error);
