// The trees that are open for writing: one for each group of hosts and hour, within the limits.
//
// It remembers what they hold, so all must be closed when a transaction is rolled back.
#pragma once

#include "store/sqlite/write/tree_writer.h"
#include "store/store.h"

typedef struct OpenTrees {
    Sql *sql;
    const StoreLimits *limits;
    GPtrArray *trees; // removing one closes it
} OpenTrees;

// `limits` must outlast the result.
OpenTrees *open_trees_new(Sql *sql, const StoreLimits *limits);
void open_trees_free(OpenTrees *open_trees);

// The group that a batch belongs to: the one it wants, or a shared one if there are too many.
char *open_trees_group(OpenTrees *open_trees, const char *wanted, int64_t start_ns);

// The tree for a batch of such a capture, which may be 0, group and start. It lasts until the next
// open_trees_trim().
TreeWriter *open_trees_tree(OpenTrees *open_trees, uint32_t capture, const char *group,
                            int64_t start_ns);

// Closes and seals trees, which must have been flushed, until the limits hold.
void open_trees_trim(OpenTrees *open_trees);

// These remove a stored tree, or only its sites and calls, which only batches refer to. A later
// batch starts a new tree.
void open_trees_drop_tree(OpenTrees *open_trees, int64_t tree);
void open_trees_drop_sites(OpenTrees *open_trees, int64_t tree);

// Removes a capture with its trees. Its windows must be gone already.
void open_trees_drop_capture(OpenTrees *open_trees, uint32_t capture);
