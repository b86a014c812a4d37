// Opens the file behind a store, and explains why when it cannot.
#pragma once

#include "store/sqlite/sql.h"
#include "store/store.h"

Sql *database_open(const char *path, StoreMode mode, GError **error);
Sql *database_open_in_memory(GError **error);

// Fills the empty file at `path` with a snapshot. It is left to the caller to sync.
bool database_copy(Sql *source, const char *path, GError **error);
