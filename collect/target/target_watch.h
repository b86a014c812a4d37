// Starts a target's command, if it has one, and decides when collecting stops: at a signal, at a
// time limit, or when the command or the processes have ended.
#pragma once

#include "collect/target/child.h"
#include "collect/target/target.h"

typedef struct TargetWatch TargetWatch;

// Forks and holds `argv`, unless it is empty, and tells the target. `signal_fd` is a signalfd, or
// a timerfd whose expiry counts as a signal.
TargetWatch *target_watch_new(Target *target, char *const *argv, int signal_fd, GError **error);
void target_watch_free(TargetWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TargetWatch, target_watch_free)

// Releases the command. `limit_ns` is 0 for no limit.
bool target_watch_start(TargetWatch *watch, int64_t limit_ns, GError **error);

// Sleeps until `fd` (-1 for none) is readable or until the monotonic deadline. Returns false once
// collecting should stop. With a command, a signal or the time limit only asks it to end, and
// collecting goes on until it has. A second signal kills it.
bool target_watch_wait(TargetWatch *watch, int fd, int64_t deadline_ns);

bool target_watch_was_interrupted(const TargetWatch *watch);

// The command's exit status; 0 without one, or if the time limit stopped it.
int target_watch_status(const TargetWatch *watch);

// NULL if there is no command.
const Child *target_watch_child(const TargetWatch *watch);
