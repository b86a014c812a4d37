// The HTTP server of `pfleet web`: static files, /api and /metrics, a thread for each connection.
#pragma once

#include "http/access.h"
#include "transport/address.h"

typedef struct {
    Address address;
    AccessPolicy access;
    const char *source_name;
    GStrv source_flags;     // name the source in the commands that the browser shows
    GStrv worker_arguments; // see query_pool_new()
} WebOptions;

typedef struct WebServer WebServer;

// The options must outlive the server, and are updated with the port that it listens on.
WebServer *web_server_start(WebOptions *options, GError **error);

// Cancels the queries that are under way.
void web_server_stop(WebServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WebServer, web_server_stop)
