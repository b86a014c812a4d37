// The store under test: a file, or a database on the ClickHouse servers that
// $PFLEET_TEST_CLICKHOUSE lists. tests/e2e/clickhouse.bats runs the store's tests that way too.
#pragma once

#include "store/store.h"

bool any_store_is_clickhouse(void);

// The same path gives the same store.
Store *any_store_open(const char *path, StoreMode mode);

// The first column of a query of a store in ClickHouse.
int64_t clickhouse_number(Store *store, const char *sql);
