// The aggregator as a whole: it sets up the parts, and runs the loop of the listener's thread.
#pragma once

#include "aggregator/options.h"

typedef struct Server Server;

// Claims the state directory, making it and its files if need be, and starts to listen. Port 0 in
// the options is replaced by the one that the kernel chose. The options must outlast the server.
Server *server_open(AggregatorOptions *options, GError **error);
void server_close(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_close)

// Serves until `stop_fd` is readable. Fails only if the store has to be opened anew and cannot be.
bool server_run(Server *server, int stop_fd, GError **error);
