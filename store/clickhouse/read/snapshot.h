// The inside of a Slice in ClickHouse.
//
// Its windows are listed once, in a temporary table, and rows never change. So every statement
// about it sees the same data, whatever is written or rolled up meanwhile.
#pragma once

#include "store/clickhouse/format/manifest.h"
#include "store/clickhouse/format/symbols.h"
#include "store/clickhouse/handle.h"
#include "store/filter.h"

typedef struct {
    Slice base;
    ClusterStore *store;
    Cluster *cluster;
    Terms *terms;
    Filter filter;
    Arena *arena;
    Facts *facts;
    Manifest manifest;
    Overlay *overlay;
    Plan plan;
    const Filter *outer_filter; // of a slice that was open before this one, or NULL

    GPtrArray *tables; // the names of its temporary ones
    char *table;       // window_id, level, period, origin, start_ns
    char *is_selected; // a condition on `windows`: its origin is one that the filter keeps
    char *in_windows;  // one that the slice's windows meet, and that the index can use
    char *in_samples;  // the same for their samples
    Ids *origins;      // of its windows
    KeySet grouped;    // by the sum in progress
} ClusterSlice;

static inline ClusterSlice *cluster_slice(Slice *slice)
{
    return (ClusterSlice *)slice;
}

// As cluster_check(); it also fails past the filter's deadline.
bool slice_check(ClusterSlice *slice, GError **error);

// Text that lasts as long as the slice.
#define SLICE_SQL(slice, ...) arena_printf((slice)->arena, __VA_ARGS__)
char *slice_keep(ClusterSlice *slice, char *text); // frees the original

// A name for a temporary table, which goes with the slice.
char *slice_new_table(ClusterSlice *slice);

// A condition on `windows`, as stretches_sql() gives, for a plan and the filter.
char *slice_plan_sql(ClusterSlice *slice, const Plan *plan);

// Fills in the coverage's lists, and `origins`.
void slice_survey(ClusterSlice *slice);

// A join that keeps the slice's rows of `windows` or `samples`, and gives each:
//   context  an origin that has the same values for the grouping's keys of SCOPE_BATCH
//   bucket   the start of its bucket
char *slice_join_sql(ClusterSlice *slice, const Grouping *grouping);

// A condition on `windows`: it counted the event, and the divisor too unless that is NULL.
char *slice_counted_sql(ClusterSlice *slice, const EventCoverage *event,
                        const EventCoverage *divisor);

// A row's cells, of which those of SCOPE_BATCH are filled in.
const char **slice_cells(ClusterSlice *slice, const Grouping *grouping, uint64_t context,
                         int64_t bucket_ns);
