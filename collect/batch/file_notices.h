// Ties the notices about a window's files to the tasks that ran the files' code.
#pragma once

#include "collect/batch/sample_window.h"

// `notices` has a text or NULL for each of the window's files. A notice is added for each task that
// has a sample with that file anywhere on its stack.
void file_notices_add(const SampleWindow *window, const GPtrArray *notices, BatchBuilder *builder);
