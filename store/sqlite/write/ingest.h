// Turns a checked Batch into the store's rows, within the caller's transaction.
#pragma once

#include "store/sqlite/write/dictionary.h"
#include "store/sqlite/write/open_trees.h"

void ingest_batch(Sql *sql, Dictionary *dictionary, OpenTrees *open_trees,
                  const Pfleet__Batch *batch);
