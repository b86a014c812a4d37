// Makes a row's cells from what an engine has grouped by.
#pragma once

#include "store/read/engine_reader.h"

// A row without its amounts. `packed` has what key_values_pack() gave for each scope, and the row
// points into that.
SampleRow row_cells_unpack(Snapshot *snapshot, const Grouping *grouping, int64_t bucket_ns,
                           const char *const packed[static SCOPE_COUNT]);
