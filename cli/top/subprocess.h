// A forked process that sends results back. `top` collects and queries in these, so that its one
// thread never waits, and so that the memory of a query is freed when its process ends.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Subprocess Subprocess;

// Runs in the new process, with no terminal to read or write.
typedef bool (*SubprocessJob)(void *context, int output_fd, GError **error);

// Sends a result from within the job. It takes the reference to `result`.
bool subprocess_send(int output_fd, GBytes *result, GError **error);

// The caller must have only one thread.
Subprocess *subprocess_start(SubprocessJob job, void *context, GError **error);

// Readable when subprocess_receive() has work to do; -1 once the process has ended, and for NULL.
int subprocess_fd(const Subprocess *process);

// Appends the results that have arrived, as GBytes, and never waits. Fails if the job has failed.
bool subprocess_receive(Subprocess *process, GPtrArray *results, GError **error);

// Sends SIGTERM, and receives no more. Then tells whether subprocess_free() would return at once.
bool subprocess_abandon(Subprocess *process);

// Abandons the process, and waits until it has ended.
void subprocess_free(Subprocess *process);
