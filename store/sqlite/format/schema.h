// The tables, and the marks by which a file is known as ours. docs/internals/storage.md explains
// them.
#pragma once

#include "store/sqlite/sql.h"

// The column `kind` of `functions` holds a function's kind in so many low bits, and above them the
// name of its language. It is part of that table's unique key, which no new column could be.
enum {
    FUNCTION_KIND_BITS = 8
};

// Whether its format is past those that this release knows.
bool schema_is_newer(Sql *sql);

// Whether it is still of format 1, and so lacks the tables and columns that format 2 added.
bool schema_is_older(Sql *sql);

// Brings an older file to the present format, as part of the caller's write transaction. Opening
// and reading never need this, so they work on a full disk and in a read-only directory.
void schema_upgrade(Sql *sql);

// Does nothing unless the database is blank.
void schema_create(Sql *sql);

// Fails unless the database is pfleet's, in a format that this release knows.
void schema_check(Sql *sql);

#define NOT_OURS_HINT "\nhint: name a file that `pfleet record` or pfleet-aggregator wrote"
