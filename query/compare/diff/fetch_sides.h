// Turns the query of a diff into a plain query for each side, and asks both.
#pragma once

#include "query/compare/diff/sides.h"

enum {
    // Only so many of a side's heaviest rows are split by host. Between several hosts, the others
    // cannot be judged.
    DIFF_ROWS_JUDGED = 1000,

    // The most hosts that a base can be narrowed to by name: a query's limit for a list of globs.
    BASE_HOSTS_MAX = 4096,
};

// Fills in `sides` but for the extra tables. `base_source` is NULL if `source` has both sides. It
// fails unless some profile of the new side has a counterpart in the base.
bool fetch_sides(const Pfleet__Query *query, const QuerySource *source,
                 const QuerySource *base_source, Sides *sides, Arena *arena, GError **error);
