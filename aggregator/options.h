// pfleet-aggregator's command line.
#pragma once

#include "proto/address.h"

typedef struct {
    const char *state; // may point into argv
    Address listen;
} AggregatorOptions;

bool aggregator_options_parse(AggregatorOptions *options, int argc, char **argv, GError **error);
