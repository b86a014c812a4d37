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

// What the column `batch` holds. `original_ns` is the batch's start before any correction.
uint64_t receipt_id(uint64_t host, int64_t original_ns, ProtobufCBinaryData id);

// The set of those among `batches` that have a receipt in one of the periods, which it sorts.
FlatMap receipts_find(Cluster *cluster, Ids *periods, const Ids *batches);

uint64_t random_id(void);
