// What is done with a merged tree: turning it into a call graph, and into a message.
#pragma once

#include "store/snapshot.h"

// Both root a tree at the functions that match, in which each sample whose stack has one counts
// once: from its innermost match up, or from its outermost match down. Reversed stacks share
// little, so the first fails past SNAPSHOT_ANSWER_MAX nodes.
MergedTree *trees_callers(const MergedTree *stacks, Globs functions, GError **error);
MergedTree *trees_callees(const MergedTree *stacks, Globs functions);

Pfleet__Tree *trees_to_message(const MergedTree *tree, Arena *arena);
