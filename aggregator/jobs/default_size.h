// The default of --max-size. It is chosen once and kept in the state directory, so that what other
// programs later put on the disk never makes the store give up data.
#pragma once

#include "base/error.h"
#include "base/units.h"

// Reads STATE/max-size, or else chooses a limit from the free space and writes it there. On a disk
// that is nearly full, the choice is left to a later start. Fails if the file is malformed.
bool default_size_load(const char *state, uint64_t *size_max, GError **error);
