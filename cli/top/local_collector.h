// Samples this machine in a process of its own, and keeps the newest batches.
#pragma once

#include "cli/top/history.h"
#include "collect/options.h"

typedef struct LocalCollector LocalCollector;

// `command` may be empty. Its input and output are /dev/null.
LocalCollector *local_collector_start(CollectorOptions *options, char *const *command,
                                      GError **error);

// Asks the command to end, and waits until it has.
void local_collector_free(LocalCollector *local);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LocalCollector, local_collector_free)

// Readable when local_collector_receive() has work to do; -1 once the target has ended.
int local_collector_fd(const LocalCollector *local);

// Adds the batches that have arrived to the history, or drops them. Fails if collecting has failed.
bool local_collector_receive(LocalCollector *local, bool is_kept, GError **error);

// The command's exit status, if it has ended by itself; else 0.
int local_collector_status(const LocalCollector *local);

History *local_collector_history(LocalCollector *local);
