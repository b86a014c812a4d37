// A process that answers one request for data, and what passes between it and the server.
//
// The request is the worker's standard input, because its parameters name hosts and functions, and
// every user can read a process's arguments. The body, or else the error's text, is its standard
// output.
#pragma once

#include "http/query_routes.h"

// Runs in the worker: reads the request, calls its route's handler, and returns the exit status.
int query_worker_run(SourceOpener *open_source, void *opener_context);

// For the server: a descriptor to be a worker's standard input, or -1. `parameters` is an array of
// HttpParameter.
int query_worker_encode_request(const QueryRoute *route, const GArray *parameters, GError **error);

// For the server: given how a worker ended and what it wrote, fails as its handler did.
bool query_worker_check_end(int wait_status, const char *output, GError **error);
