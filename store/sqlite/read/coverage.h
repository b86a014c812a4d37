// Finds a snapshot's windows, and its coverage.
#pragma once

#include "store/plan.h"
#include "store/sqlite/read/snapshot.h"

// Replaces the windows by those of the plan that the filter keeps.
void survey_windows(FileSnapshot *snapshot, const Plan *plan);

// Fills in the coverage's hosts, events and notices, once the windows are final.
void survey_coverage(FileSnapshot *snapshot, const Plan *plan);
