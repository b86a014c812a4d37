// The stacks of batches with a site in every frame, as a tree of their own.
//
// Such a tree has several times the nodes of the stored tree of functions, so it is never stored.
// It is grown from that tree, for only those stacks that a query meets.
#pragma once

#include "store/sqlite/format/blob.h"
#include "store/sqlite/format/tree.h"

typedef struct SiteTree SiteTree;

// The stored tree must have been read whole, and its arrays must outlast the result.
SiteTree *site_tree_new(Sql *sql, const Tree *stored);
void site_tree_free(SiteTree *tree);

// Forgets the nodes.
void site_tree_reset(SiteTree *tree);

// Adds the stacks of a blob that was read with BLOB_STACKS, BLOB_SITES and BLOB_CALLS, and replaces
// its column `stack` with their nodes here. It passes over rows whose `task` is `skipped`.
void site_tree_add(SiteTree *tree, Blob *blob, uint64_t skipped);

// It has only frames and nodes, and the nodes move when stacks are added.
const Tree *site_tree_nodes(const SiteTree *tree);

// The number of a frame's site in the stored tree; 0 if it is unknown.
uint32_t site_tree_site(const SiteTree *tree, uint32_t frame);

// Whether the frame is a caller, and its callee was inlined into it.
bool site_tree_calls_inlined(const SiteTree *tree, uint32_t frame);
