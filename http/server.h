// The HTTP server of `pfleet web`: static files, /api and /metrics, a thread for each connection.
#pragma once

#include "http/guard.h"
#include "transport/address.h"

typedef struct {
    Address address;
    Guard guard;
    const char *source_name;
    GStrv source_flags; // as on a command line
} WebOptions;

typedef struct WebServer WebServer;

// The options must outlive the server, and get the port that it took.
WebServer *web_server_start(WebOptions *options, GError **error);

// Cancels the queries that are under way.
void web_server_stop(WebServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WebServer, web_server_stop)
