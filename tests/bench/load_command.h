// The command line that the programs which play the load share:
//
//   PROGRAM [TARGET] HOSTS SECONDS [service|ip|gke] [--hostile] [--until TIME]
#pragma once

#include "base/options.h"
#include "tests/bench/load.h"

typedef struct {
    const char *target;
    LoadOptions load;
    int64_t since_ns; // both are multiples of the interval
    int64_t until_ns;
} LoadCommand;

// `target` names the first argument, or is NULL if there is none. `more` may be NULL.
bool load_command_parse(const char *target, const char *about, const OptionGroup *more, int argc,
                        char **argv, LoadCommand *command, GError **error);

// The batches of the range, numbered in the order of time and then of host.
uint64_t load_command_batches(const LoadCommand *command);
Pfleet__Batch *load_command_batch(const LoadCommand *command, Load *load, uint64_t number);
