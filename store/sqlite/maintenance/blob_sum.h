// Adds up blobs, or loose amounts, into one blob without pids, tids or sites.
#pragma once

#include "store/snapshot.h"
#include "store/sqlite/format/blob.h"
#include "store/sqlite/format/tree.h"

typedef struct BlobSum BlobSum;

BlobSum *blob_sum_new(void);
void blob_sum_free(BlobSum *sum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlobSum, blob_sum_free)

// The blob must have been read with BLOB_STACKS, and a summary with BLOB_CHILDREN too.
void blob_sum_add(BlobSum *sum, const Blob *blob, bool is_summary);

// Adds the summary of a sum of stacks, whose tree has been read with its nodes. False means damage.
bool blob_sum_summarize(BlobSum *summary, const BlobSum *stacks, const Tree *tree);

GBytes *blob_sum_pack(const BlobSum *sum);
