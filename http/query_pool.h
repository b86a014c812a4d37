// Runs each request for data in a worker process of its own, a few at a time.
//
// Parameters, databases and replies may all be hostile or damaged, so only workers parse them. A
// query that is cancelled, runs out of memory or crashes then costs the server nothing.
#pragma once

#include "http/query_routes.h"

typedef struct QueryPool QueryPool;

// Started with `worker_arguments`, this program must call query_worker_run(). They must outlive
// the pool.
QueryPool *query_pool_new(char *const *worker_arguments);
void query_pool_free(QueryPool *pool);

// Makes the requests that run or wait fail soon, and all later ones too.
void query_pool_stop(QueryPool *pool);

// Waits for a turn, and returns the body that the route's handler wrote, or fails as that did.
// `parameters` is an array of HttpParameter. The request is cancelled if the peer of the socket
// `client_fd` goes away. Any thread may call this.
GBytes *query_pool_run(QueryPool *pool, const QueryRoute *route, const GArray *parameters,
                       int client_fd, GError **error);
