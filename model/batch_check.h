// The limits of a Batch, and the check that makes one from a stranger safe to index.
#pragma once

#include "model/message.h"

enum {
    BATCH_ID_SIZE = 16,
    BATCH_NAME_MAX = 4096,     // bytes in any string; builders cut longer ones
    BATCH_HOST_NAME_MAX = 255, // bytes
    BATCH_LABELS_MAX = 64,     // of the host
    BATCH_ATTRIBUTES_MAX = 64, // of one task
    BATCH_NOTICES_MAX = 32,
    BATCH_TASK_NOTICES_MAX = 4096,
    BATCH_EVENTS_MAX = 4096, // series, and counters
    BATCH_DEPTH_MAX = 8192,  // frames in a stack, inlined ones included
};

#define BATCH_START_MAX_NS INT64_C(7000000000000000000) // the year 2191

// The value in an optional column, which is 0 if the column was left out. Rows count from 0.
#define OPTIONAL_CELL(table, column, row) ((table)->n_##column > 0 ? (table)->column[row] : 0)

// After this every table but `attributes` is present, columns are of equal length unless optional
// ones were left out, numbers refer to rows that
// exist, and enumerations are in range. Fails with ERROR_INVALID, and names the field and its
// limit. A newer format fails with ERROR_DENIED, so that the batch is refused alone, and yet its
// agent keeps it until an upgrade.
bool batch_check(const Pfleet__Batch *batch, GError **error);

// The strings of a checked batch by number, as pieces of the batch's own text.
ProtobufCBinaryData *batch_strings(const Pfleet__Batch *batch);

// The host name of a checked batch, as valid UTF-8.
char *batch_host_name(const Pfleet__Batch *batch);
