// The trees that are open for writing: one for each group of hosts and hour, within the limits.
//
// It remembers what they hold, so it must not outlive a transaction that is rolled back.
#pragma once

#include "store/sqlite/write/tree_writer.h"
#include "store/store.h"

typedef struct Forest Forest;

// `limits` is borrowed for good.
Forest *forest_new(Sql *sql, const StoreLimits *limits);
void forest_free(Forest *forest);

// The group that a batch belongs to: the one it wants, or a shared one if there are too many.
char *forest_group(Forest *forest, const char *wanted, int64_t start_ns);

// The tree for a batch of such a capture, which may be 0, group and start. It lasts until the next
// forest_trim().
TreeWriter *forest_tree(Forest *forest, uint32_t capture, const char *group, int64_t start_ns);

// Closes and seals trees, which must have been flushed, until the limits hold.
void forest_trim(Forest *forest);

// Closes the tree, if it is open.
void forest_forget(Forest *forest, int64_t tree);
