// Turns a checked Batch into the store's rows, within the caller's transaction.
#pragma once

#include "aggregator/store/sqlite/write/dictionary.h"
#include "aggregator/store/sqlite/write/forest.h"

void ingest_batch(Sql *sql, Dictionary *dictionary, Forest *forest, const Pfleet__Batch *batch);
