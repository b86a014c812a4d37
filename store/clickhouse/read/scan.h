// The SQL for summing one event's samples in a snapshot.
//
// Shards know only ids. Where a filter or a grouping depends on text, the scan first asks which ids
// there are, judges their text itself, and hands the shards the verdicts.
#pragma once

#include "store/clickhouse/read/dimension.h"

typedef struct {
    ClusterSnapshot *snapshot;
    const Grouping *grouping;
    uint64_t event;
    TupleTable *sites;
    char *where; // that the filter keeps the row

    // The ids that stand for each dimension's cells; NULL if it has none in the grouping.
    char *keys[DIMENSION_COUNT];
    char *frame_key; // the same for the function `frame`, if the grouping has callers
} Scan;

Scan scan_new(ClusterSnapshot *snapshot, const EventCoverage *event, const Grouping *grouping);
void scan_clear(Scan *scan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scan, scan_clear)

// From now on it keeps only the stacks with a function that matches, if there are any globs.
void scan_focus(Scan *scan, Globs globs, Globs dsos);

// What is summed, and where: the table `samples`, or the totals in `windows` if they will do.
typedef struct {
    char *from; // with the join of snapshot_join_sql(), and ending in a WHERE clause
    char *samples;
    char *truncated;
    char *weight; // a Float64
    char *sums;   // the columns for read_amount()
} Summands;

Summands scan_summands(Scan *scan, const Grouping *grouping);
Amount read_amount(Cursor *row);

// The same columns for the rows of `samples` that meet a condition.
char *scan_sums_if(Scan *scan, const char *condition);

// What tells a row of the answer from the others.
typedef struct {
    uint64_t context;
    int64_t bucket_ns;
    uint64_t ids[DIMENSION_COUNT];
} RowKey;

// Columns for read_key(), from `keys`; and their names, for GROUP BY.
char *scan_key_columns(Scan *scan, char **names);
RowKey scan_read_key(const Scan *scan, Cursor *row);

// Reads the cluster dictionary of an array whose items start with a RowKey.
void scan_load_keys(Scan *scan, const GArray *items);

// Only the cells, the kind and the build id are filled in.
SampleRow scan_describe(Scan *scan, const RowKey *key);

SampleTotal scan_total(Scan *scan);
