// Works out what each function weighs together with its callees, in time that grows with the nodes
// that some stacks pass through, not with the tree or with the sum of their depths.
#pragma once

#include "store/snapshot.h"
#include "store/sqlite/format/tree.h"

typedef struct InclusiveWeights InclusiveWeights;

// The tree must have its nodes. `keys` tells, by frame, which count as one function. Both must
// outlast the result.
InclusiveWeights *inclusive_weights_new(const Tree *tree, const uint32_t *keys);
void inclusive_weights_free(InclusiveWeights *inclusive);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InclusiveWeights, inclusive_weights_free)

// Adds the stack that ends at a node; node 0 is none.
void inclusive_weights_add(InclusiveWeights *inclusive, uint32_t node, const Amount *amount);

// Is given a frame and some of what passes through it. A stack counts once for each key that it
// has, however often it has it.
typedef void (*InclusiveWeightSink)(void *context, uint32_t frame, const Amount *amount);

// Hands over what has been added, and forgets it.
void inclusive_weights_finish(InclusiveWeights *inclusive, InclusiveWeightSink sink, void *context);
