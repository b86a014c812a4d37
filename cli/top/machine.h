// This machine as a source: a collector, and the last of its batches.
#pragma once

#include "cli/top/history.h"
#include "collect/options.h"

typedef struct Machine Machine;

// `command` may be empty. Its input and output are /dev/null.
Machine *machine_start(CollectorOptions *options, char *const *command, GError **error);

// Asks the command to end, and waits until it has.
void machine_free(Machine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

// Readable when machine_receive() has work to do; -1 once the target has ended.
int machine_fd(const Machine *machine);

// Takes the batches that have arrived, or drops them. Fails if the collector has.
bool machine_receive(Machine *machine, bool keeps, GError **error);

// The command's exit status, if it has ended by itself; else 0.
int machine_status(const Machine *machine);

const History *machine_history(const Machine *machine);
