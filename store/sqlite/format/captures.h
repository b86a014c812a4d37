// The table of captures. A capture's windows have a level to themselves, with its id as their
// host group, and its trees are its own. So nothing that reads or rolls up the other levels meets
// them.
#pragma once

#include "store/sqlite/format/window.h"

// No capture has this id, so that a name which is unknown selects nothing.
#define CAPTURE_UNKNOWN UINT32_MAX

// The id of the capture that has this name now.
uint32_t capture_find(Sql *sql, const char *name);

// Extends the times of the batch's capture to include the batch, or adds the capture if it is new.
// Returns its id.
uint32_t capture_note_batch(Sql *sql, const Pfleet__Batch *batch);

// Every window of a capture, or of all of them for the id 0.
WindowRange capture_range(Sql *sql, uint32_t id);
