// A store in a ClickHouse cluster, which any number of aggregators may share.
// docs/internals/clickhouse.md tells how it is laid out.
#pragma once

#include "store/store.h"

typedef struct {
    GPtrArray *urls;      // one for every server of the cluster
    const char *cluster;  // as in the servers' remote_servers; unused if there is only one
    const char *database; // these two have passed clickhouse_check_name()
    const char *user;     // these three may be NULL
    const char *password;
    const char *ca_file;
    uint64_t identity; // tells this aggregator from the others, across its restarts
} ClickHouseOptions;

// These fail with ERROR_USAGE. The second never repeats what might be a password.
bool clickhouse_check_name(const char *name, GError **error);
bool clickhouse_check_url(const char *url, GError **error);

// A handle that writes. It asks nothing of the cluster yet. The options must outlast every handle.
Store *clickhouse_open(const ClickHouseOptions *options);

// Checks the cluster, and makes the tables that it lacks. ERROR_FAILED may pass, as when a server
// is down, and every write tries again until it has.
bool clickhouse_prepare(Store *store, GError **error);
