// The flags that choose the aggregator's store, and say how to reach ClickHouse.
#pragma once

#include "base/options.h"
#include "store/clickhouse/clickhouse.h"

typedef struct {
    bool is_clickhouse;
    ClickHouseOptions clickhouse;
    const char *credentials; // a file
    const char *some_flag;   // one that is only for ClickHouse, if any was given
} StoreOptions;

// Sets the defaults.
OptionGroup store_options_group(StoreOptions *options);

// Checks the flags against each other, and reads the credentials, which are never freed.
bool store_options_settle(StoreOptions *options, GError **error);
