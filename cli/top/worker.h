// A forked process that sends results back. `top` collects and queries in these, so that it has
// one thread that never waits, and what a query allocated goes with it.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Worker Worker;

// Runs in the new process, with no terminal to read or write.
typedef bool (*WorkerJob)(void *context, int output_fd, GError **error);

// For the job. It takes the reference to `result`.
bool worker_send(int output_fd, GBytes *result, GError **error);

// The caller must have only one thread.
Worker *worker_start(WorkerJob job, void *context, GError **error);

// Readable when worker_receive() has work to do; -1 once the worker has ended, and for NULL.
int worker_fd(const Worker *worker);

// Appends the results that have arrived, as GBytes, and never waits. Fails if the job has.
bool worker_receive(Worker *worker, GPtrArray *results, GError **error);

// Sends SIGTERM, and receives no more. Then tells whether worker_free() would return at once.
bool worker_abandon(Worker *worker);

// Abandons it, and waits for its end.
void worker_free(Worker *worker);
