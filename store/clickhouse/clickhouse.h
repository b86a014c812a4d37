// A store in a ClickHouse cluster, which any number of aggregators may share.
// docs/internals/clickhouse.md tells how it is laid out.
#pragma once

#include "store/clickhouse/client/options.h"
#include "store/store.h"

// A handle that writes. It asks nothing of the cluster yet. The options must outlast every handle.
Store *clickhouse_open(const ClickHouseOptions *options);

// Checks the cluster, and makes the tables that it lacks. A failure with ERROR_FAILED may be
// temporary, as when a server is down. Every write tries again until this has succeeded.
bool clickhouse_prepare(Store *store, GError **error);
