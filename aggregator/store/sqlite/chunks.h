// A stored tree: a prefix tree of functions, and the sites at which its leaves were sampled. Both
// parts only grow, a chunk at a time.
//
// Nodes are numbered from 1 in the order of their arrival. So are the sites of each function.
#pragma once

#include "aggregator/store/sqlite/sql.h"

typedef struct {
    uint32_t parent;
    uint32_t function;
} TreeNode;

typedef struct {
    uint64_t address;
    uint32_t function;
    uint32_t build_id; // name
    uint32_t file;     // name
    uint32_t line;
} TreeSite;

typedef struct {
    TreeSite key;
    uint32_t ordinal;
} NumberedSite;

// An array of TreeNode by number, with a blank one at 0.
GArray *chunks_read_nodes(Sql *sql, int64_t tree);

// An array of NumberedSite.
GArray *chunks_read_sites(Sql *sql, int64_t tree);

// A tree that can be added to.
typedef struct TreeWriter TreeWriter;

// Carries on from what the tree holds.
TreeWriter *tree_writer_open(Sql *sql, int64_t tree);
void tree_writer_close(TreeWriter *writer);

int64_t tree_writer_id(const TreeWriter *writer);
size_t tree_writer_bytes(const TreeWriter *writer);

// Both give the number of what they find or add.
uint32_t tree_writer_node(TreeWriter *writer, TreeNode node);
uint32_t tree_writer_site(TreeWriter *writer, const TreeSite *site);

// Stores what was added since the last time.
void tree_writer_flush(TreeWriter *writer);
