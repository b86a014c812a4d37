// A child process that is held before its exec, so that events can be opened on it first.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

typedef struct Child Child;

// Call it before any thread is started.
Child *child_fork(char *const *argv, GError **error);

// Asks the child to end if it is still held or running.
void child_free(Child *child);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Child, child_free)

pid_t child_pid(const Child *child);

// Lets the child exec, and fails if it cannot.
bool child_release(Child *child, GError **error);

// Does not block.
bool child_has_exited(Child *child);

// Does nothing once it has exited.
void child_signal(Child *child, int signal_number);

// Once it has exited: its status as a shell gives it, and what it and its children used.
int child_status(const Child *child);
const struct rusage *child_usage(const Child *child);
