// Ties the notices about a window's files to the tasks that ran the files' code.
#pragma once

#include "collect/batch/sample_window.h"

// `notices` has a text or NULL for each of the window's files, and `task_numbers` has the batch's
// number for each of its tasks. A notice is added for each task that has a sample with that file
// anywhere on its stack.
void file_notices_add(const SampleWindow *window, const GPtrArray *notices,
                      const uint32_t *task_numbers, BatchBuilder *builder);
