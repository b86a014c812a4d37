// The further queries of a diff: those that tell how to average its rows and how to judge them.
#pragma once

#include "query/compare/diff/sides.h"

// Fills in those of Sides.tables that the replies call for. Interrupts matter only to a gate.
bool extra_tables_fetch(Sides *sides, bool has_gate, Arena *arena, GError **error);
