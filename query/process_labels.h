// Decides whether a query's labels are only the hosts', or whether processes have them too.
#pragma once

#include "query/parsed_query.h"

// As snapshot_open_planning_keys(). A label that processes of the selected hosts have becomes a key
// of SCOPE_TASK, which is read from stacks while those last, and is the host's before that. A host
// whose own labels do not meet the conditions is kept only if some of its samples do.
Snapshot *process_labels_open_snapshot(ParsedQuery *parsed, Store *store, Arena *arena,
                                       GError **error);
