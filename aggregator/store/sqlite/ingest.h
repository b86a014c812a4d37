// Turns a checked Batch into the store's rows, within the caller's transaction.
#pragma once

#include "aggregator/store/sqlite/dictionary.h"
#include "aggregator/store/sqlite/forest.h"

// Does nothing if the store has the batch.
void ingest_batch(Sql *sql, Dictionary *dictionary, Forest *forest, const Pfleet__Batch *batch);
