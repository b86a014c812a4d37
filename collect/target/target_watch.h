// One spell of watching a target. It ends with a signal, a time limit, or the end of the command or
// of the processes.
#pragma once

#include "collect/target/child.h"
#include "collect/target/target.h"

typedef struct Watch Watch;

// Forks and holds `argv`, unless it is empty, and tells the target. `signal_fd` is a signalfd, or
// a timerfd whose expiry counts as a signal.
Watch *watch_new(Target *target, char *const *argv, int signal_fd, GError **error);
void watch_free(Watch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_free)

// Releases the command. `limit_ns` is 0 for no limit.
bool watch_start(Watch *watch, int64_t limit_ns, GError **error);

// Sleeps until `fd` (-1 for none) is readable or until the monotonic deadline. False once the spell
// is over. A signal or the time limit asks a command to end, and the spell lasts until it has; a
// second signal kills it.
bool watch_wait(Watch *watch, int fd, int64_t deadline_ns);

bool watch_was_interrupted(const Watch *watch);

// The command's exit status; 0 without one, or if the time limit stopped it.
int watch_status(const Watch *watch);

// NULL without one.
const Child *watch_child(const Watch *watch);
