// The paths that are answered from the source. A new one is a handler and a row in the table.
#pragma once

#include "http/query_call.h"

typedef struct {
    const char *path;
    const char *name; // in the title of its worker process
    const char *content_type;
    QueryHandler *handle;
} QueryRoute;

// NULL if there is no such route.
const QueryRoute *query_route_find(const char *path);
