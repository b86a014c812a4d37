// Makes the Reply of a diff from its two sides: what changed, which of the changes are more than
// noise, and which of those fail the gate.
#pragma once

#include "query/compare/diff/sides.h"

// For the view DIFF. The sides have their extra tables. It fails only if their source says to stop.
Pfleet__Reply *diff_of_rows(const Sides *sides, const Pfleet__Query *query, Arena *arena,
                            GError **error);

// For the view DIFF_STACKS, which only puts the trees on one scale.
Pfleet__Reply *diff_of_stacks(const Sides *sides, Arena *arena);
