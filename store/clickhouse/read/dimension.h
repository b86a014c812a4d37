// The ids by which the shards filter and group samples, and what each stands for.
//
// A sample has one id for each scope of keys. That of its function is a column. Those of its task
// and its site are hashes of several columns, so a query first asks which columns each one has.
#pragma once

#include "base/tuple_table.h"
#include "store/clickhouse/read/snapshot.h"

enum {
    TASK_COLUMN_COMM,
    TASK_COLUMN_PROGRAM,
    TASK_COLUMN_THREAD,
    TASK_COLUMN_HOST_INFO, // one with the same fallbacks as the sample's own
    TASK_COLUMNS,
};

enum {
    SITE_COLUMN_SOURCE,
    SITE_COLUMN_ADDRESS,
    SITE_COLUMN_LINE,
    SITE_COLUMNS,
};

typedef struct {
    uint64_t key;
    uint64_t columns[TASK_COLUMNS];
} HashedId;

typedef struct {
    ClusterSnapshot *snapshot;
    TupleTable *hashed; // HashedId. A site that is not here is a call, whose id is its source's
    bool has_lines;     // as detail_has_lines() gives
} Dimensions;

// Reads the dictionary entries of many ids at once.
void dimensions_load(const Dimensions *dimensions, KeyScope scope, const Ids *ids);

// With the names and lines that have been uploaded. What it points to lasts as long as the
// snapshot.
KeySubject dimensions_describe(const Dimensions *dimensions, KeyScope scope, uint64_t id);
