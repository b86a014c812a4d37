// Where a ClickHouse cluster is, and how to log in to it.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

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
