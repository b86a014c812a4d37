// Opens a snapshot for a query whose keys mean more or less according to what the range holds.
#pragma once

#include "store/snapshot.h"

// As snapshot_open(), but it first settles what only the stored data can tell:
//
// - A key that summaries keep only in part is read from stacks, wherever those remain.
// - A tree has lines only if the whole range still has them.
//
// It changes the filter and the grouping accordingly, and adds a caveat for what stays unknown.
Snapshot *snapshot_open_planning_keys(Store *store, Filter *filter, Grouping *grouping,
                                      GError **error);
