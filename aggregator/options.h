// pfleet-aggregator's command line and settings.
#pragma once

#include "aggregator/store/retention.h"
#include "base/options.h"
#include "proto/address.h"

typedef struct {
    ConfigFlags config;
    const char *state;
    Address listen;
    Retention retention;
} AggregatorOptions;

bool aggregator_options_parse(AggregatorOptions *options, int argc, char **argv, GError **error);
