// The ids in a row of `samples`, and the values of keys that each stands for.
#pragma once

#include "base/tuple_table.h"
#include "store/clickhouse/read/snapshot.h"

// In the order in which a filter is applied.
typedef enum {
    DIMENSION_COMM,
    DIMENSION_PROGRAM,
    DIMENSION_THREAD,
    DIMENSION_FUNCTION,
    DIMENSION_SITE,
    DIMENSION_COUNT,
} Dimension;

static const struct {
    const char *id; // in SQL
    KeySet keys;
} dimensions[] = {
    {"comm", KEY_BIT(KEY_COMM)},
    {"program", PROGRAM_KEYS},
    {"thread", THREAD_KEYS},
    {"leaf", FUNCTION_KEYS},
    {"cityHash64(source, address, line)", SITE_KEYS},
};

// A site's id is made up by the query, which must give these too. Its `key` is that id.
typedef struct {
    uint64_t key;
    uint64_t source;
    uint64_t address;
    uint32_t line;
} Site;

typedef struct {
    const char *values[KEY_COUNT]; // only those of the dimension's keys are set
    Pfleet__Kind kind;             // these two as in SampleRow
    const char *build_id;
} Description;

// Reads the cluster dictionary of many ids at once. `sites` is a table of Site.
void dimension_load(ClusterSnapshot *snapshot, Dimension dimension, const Ids *ids,
                    const TupleTable *sites);

// With the names and lines that have been supplied. The text lasts as long as the snapshot.
Description dimension_describe(ClusterSnapshot *snapshot, Dimension dimension, uint64_t id,
                               const TupleTable *sites);
