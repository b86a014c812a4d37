// Opens the file behind a store, and explains why when it cannot.
#pragma once

#include "aggregator/store/sqlite/sql.h"
#include "aggregator/store/store.h"

Sql *database_open(const char *path, StoreMode mode, GError **error);

// The connection of an open store.
Sql *store_sql(const Store *store);
