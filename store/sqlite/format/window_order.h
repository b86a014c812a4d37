// Finds windows whose key has been damaged. Such a row is out of order in its table, so a scan can
// stop at it, or start after it, and leave out intact windows with no error.
#pragma once

#include "store/sqlite/format/window.h"

// What the column `key_checksum` holds.
#define WINDOW_KEY_CHECKSUM(level_and_start) "(checksum(" level_and_start ") & 0x7fff)"

// Whether a scan of the range's level and times meets every window that belongs there.
bool windows_are_in_order(Sql *sql, WindowRange range);

// Removes every window whose key is damaged. It reads the whole table.
void windows_delete_misplaced(Sql *sql);
