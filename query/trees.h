// Turns a merged tree of stacks into a tree of callers or callees, and into a message.
#pragma once

#include "store/snapshot.h"

// Both make a tree whose roots are the functions that match. Each sample whose stack has a match
// counts once: for callers from its innermost match up, and for callees from its outermost match
// down. Reversed stacks share few nodes, so trees_callers() fails past SNAPSHOT_ANSWER_MAX nodes.
MergedTree *trees_callers(const MergedTree *stacks, Globs functions, GError **error);
MergedTree *trees_callees(const MergedTree *stacks, Globs functions);

Pfleet__Tree *trees_to_message(const MergedTree *tree, Arena *arena);
