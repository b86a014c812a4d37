// Gathers batches, and writes them in an order in which any step may be the last.
//
// Every copy of a batch has a random window id, and its samples count only through its row of
// `windows`, which is written after them. Readers take one window for each batch.
#pragma once

#include "base/flat_map.h"
#include "store/clickhouse/format/metadata.h"

typedef struct Ingest Ingest;

Ingest *ingest_new(Cluster *cluster);
void ingest_free(Ingest *ingest);

// False only if this batch is refused, with ERROR_INVALID. Other failures are the cluster's.
bool ingest_add(Ingest *ingest, const Pfleet__Batch *batch, GError **error);
void ingest_commit(Ingest *ingest);

// The set of those among `batches` that have a receipt in one of the periods, which it sorts.
FlatMap receipts_find(Cluster *cluster, Ids *periods, const Ids *batches);
