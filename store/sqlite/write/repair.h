// Mends the dictionary's tables, so that damage in them does not refuse batches for ever.
//
// A row's key is stored twice: in its table, under a checksum, and in the unique index. So the
// index is made again from the intact rows, and a damaged row from its entry in the index.
#pragma once

#include "store/sqlite/sql.h"

// Checks every table, and tells whether it has mended any. It must be called outside a transaction,
// and leaves no failure behind.
bool repair_dictionary(Sql *sql);
