// Opens a snapshot for a query whose keys mean more or less according to what the range holds.
#pragma once

#include "store/snapshot.h"

// As snapshot_open(), but it first settles what only the stored data can tell:
//
// - A label that some process in the range has becomes a key of SCOPE_TASK. One that only hosts
//   have stays a key of SCOPE_BATCH, which every tier can answer.
// - A key that summaries keep only in part is read from stacks, if the whole range still has them.
// - A tree has lines only if the whole range still has them.
//
// Where that leaves something unknown, it adds a caveat. `conditions` and `keys` are the arrays
// that the filter and the grouping point to; it changes those, and the grouping.
Snapshot *snapshot_open_planning_keys(Store *store, const Filter *filter, Condition *conditions,
                                      Grouping *grouping, SortKey *keys, GError **error);
