// Adds up blobs, or loose amounts, into one blob without threads or sites.
#pragma once

#include "aggregator/store/slice.h"
#include "aggregator/store/sqlite/format/blob.h"
#include "aggregator/store/sqlite/format/tree.h"

typedef struct BlobSum BlobSum;

BlobSum *blob_sum_new(void);
void blob_sum_free(BlobSum *sum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlobSum, blob_sum_free)

// The blob must have been read with BLOB_STACKS. Of its tasks the sum keeps the comms, and the
// programs if asked to.
void blob_sum_add_stacks(BlobSum *sum, const Blob *blob, bool with_programs);

// The blob must have been read with BLOB_CHILDREN.
void blob_sum_add_summary(BlobSum *sum, const Blob *blob);

// Adds the summary of a sum of stacks. It has children only if the tree's nodes have been read.
// False means that the stacks are not of that tree.
bool blob_sum_summarize(BlobSum *summary, const BlobSum *stacks, const Tree *tree);

GBytes *blob_sum_pack(const BlobSum *sum);
