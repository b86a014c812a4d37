// A stored tree that can be added to. format/tree.h tells how its items are numbered.
#pragma once

#include "store/sqlite/format/tree.h"

typedef struct TreeWriter TreeWriter;

// Carries on from what the tree holds.
TreeWriter *tree_writer_open(Sql *sql, int64_t tree);
void tree_writer_close(TreeWriter *writer);

int64_t tree_writer_id(const TreeWriter *writer);
size_t tree_writer_bytes(const TreeWriter *writer);

// The number of the frame, which is added if it is new.
uint32_t tree_writer_frame(TreeWriter *writer, TreeFrame frame);

// A hint that the frame will soon be asked for.
void tree_writer_expect_frame(const TreeWriter *writer, TreeFrame frame);

// Finds or adds a batch's nodes, which are numbered from 1 and come after their parents, and fills
// in the ordinal of each.
void tree_writer_nodes(TreeWriter *writer, const TreeNode *nodes, size_t count, uint32_t *ordinals);

// The same for sites, from 0. One whose frame is 0 is unknown, and so is its ordinal.
void tree_writer_sites(TreeWriter *writer, const TreeSite *sites, size_t count, uint32_t *ordinals);

// Finds or adds a call, and gives its ordinal among those between its two frames.
uint32_t tree_writer_call(TreeWriter *writer, const TreeSite *call);

// Stores what was added since the last time.
void tree_writer_flush(TreeWriter *writer);
