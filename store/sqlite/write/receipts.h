// Remembers which batches have been stored, for longer than the batches themselves last.
#pragma once

#include "model/message.h"
#include "store/sqlite/sql.h"

// `original_ns` is the batch's start before any correction.
bool receipts_contain(Sql *sql, const char *host, int64_t original_ns, ProtobufCBinaryData id);

// Records the batch. Returns false if it is a repeat.
bool receipts_add(Sql *sql, const Pfleet__Batch *batch);

// These two go by the batches' corrected starts. The first is END_OF_TIME_NS if there are none.
int64_t receipts_first_ns(Sql *sql);

// Forgets at most `limit` of those before a moment, and raises their cutoff.
void receipts_expire(Sql *sql, int64_t before_ns, int64_t limit);
