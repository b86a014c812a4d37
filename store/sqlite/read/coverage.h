// Finds a slice's windows, and its coverage.
#pragma once

#include "store/plan.h"
#include "store/sqlite/read/snapshot.h"

// Replaces the windows by those of the plan that the filter keeps.
void survey_windows(FileSlice *slice, const Plan *plan);

// Fills in the coverage's hosts, events and notices, once the windows are final.
void survey_coverage(FileSlice *slice, const Plan *plan);
