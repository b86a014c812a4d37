// Tells which ranges of the table `windows` a plan must read. Beside its own levels, those are the
// finer windows that have not been rolled up yet.
#pragma once

#include "store/plan.h"
#include "store/sqlite/format/window.h"

// An array of WindowRange that hold each batch of the plan's range exactly once.
GArray *window_ranges_of_plan(Sql *sql, const Plan *plan);

// The same for every batch that still has stacks, by the finest windows and not the coarsest.
GArray *window_ranges_of_finest_stacks(Sql *sql, const Marks *marks);
