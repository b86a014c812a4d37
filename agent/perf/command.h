// A child process that is held before its exec, so that events can be opened on it first.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

typedef struct Command Command;

// Call it before any thread is started.
Command *command_fork(char *const *argv, GError **error);

// Ends the child if it is still held or running, and reaps it.
void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)

pid_t command_pid(const Command *command);

// Lets the child exec, and fails if it cannot.
bool command_release(Command *command, GError **error);

// Does not block.
bool command_has_exited(Command *command);

// Sends the signal, unless it is 0, and waits; SIGKILL follows if the child lingers.
void command_stop(Command *command, int signal_number);

// Once it has exited: its status as a shell gives it, and what it and its children used.
int command_status(const Command *command);
const struct rusage *command_usage(const Command *command);
